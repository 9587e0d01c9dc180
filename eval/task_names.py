"""The tasks' names. It imports nothing, since `--help` lists them."""

USUAL_TASKS = ("words", "sts", "wic", "senses", "heldout")  # that are run unasked
OTHER_TASKS = ("analogies", "search")
