"""Who is in a sample."""
