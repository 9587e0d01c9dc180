"""The models that FIRE is compared with and that our own trainer does not train."""
