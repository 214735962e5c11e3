"""Forward models from simulations. Registered by entry point, like any other plugin."""
