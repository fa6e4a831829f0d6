"""How good predictions and data are."""
