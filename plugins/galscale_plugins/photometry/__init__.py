"""Sersic fits to images, and the collar that follows from them."""
