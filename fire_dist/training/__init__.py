"""The trainer. `loop.train` sees a torch.distributed group or none; only `on_ray` knows Ray."""
