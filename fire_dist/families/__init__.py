"""The kinds of model. All that is particular to one is in its module; `table` lists them."""
