"""`nerle experiment`: variants times seeds, and the tables that compare them."""
