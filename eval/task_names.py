"""The tasks' names. It imports nothing, since `--help` lists them."""

USUAL_TASKS = ("words", "sts", "wic", "senses", "heldout")  # run by default
OTHER_TASKS = ("analogies", "search", "spelling", "wsi")
