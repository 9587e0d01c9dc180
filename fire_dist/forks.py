"""GNU OpenMP does not survive a fork: numba ends a child that uses it, and torch hangs.

So a process that is forked after a kernel was loaded runs kernels, and torch, on one thread.
"""

import os
import sys

is_child = False


def _keep_to_one_thread() -> None:
    global is_child
    is_child = True
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_to_one_thread)
