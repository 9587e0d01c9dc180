"""The kinds of model. Each has its own module, and `table` lists them."""
