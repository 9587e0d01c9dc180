"""Settings: how they are declared, the ones that all families share, and recipes."""
