"""The trainer. `loop.train` runs alone or in a torch.distributed group; only `on_ray` uses Ray."""
