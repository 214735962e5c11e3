"""Forward modelling: mocks, calibration, and simulations seen as a survey would see them."""
