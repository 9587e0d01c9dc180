"""Threads that work on a device beside the steps. On a GPU they have a stream of their own."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager

import torch

Task = Callable[[], None]


class SideThreads(AbstractContextManager["SideThreads"]):
    """A thread pool whose stream syncs with the main one on the device, not on the host."""

    def __init__(self, device: torch.device, count: int) -> None:
        self._library = torch.get_device_module(device)
        self._main = self._library.current_stream(device)
        self._side = torch.cuda.Stream(device) if device.type == "cuda" else torch.cpu.Stream()
        numbered = getattr(self._side, "device", device)  # a new thread would use GPU 0
        self._pool = ThreadPoolExecutor(count, "side", self._library.set_device, (numbered,))
        self._running: list[Future[None]] = []

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._main.wait_stream(self._side)  # it may be filling memory that is about to be freed

    def _run(self, task: Task) -> None:
        with self._library.stream(self._side):
            task()

    def start(self, tasks: Iterable[Task]) -> None:
        """Start the tasks. On the device they run after all that the main stream has queued."""
        self._side.wait_stream(self._main)
        self._running = [self._pool.submit(self._run, task) for task in tasks]

    def finish(self) -> None:
        """Wait for the tasks, raise their errors, and order the main stream after their work."""
        for task in self._running:
            task.result()
        self._main.wait_stream(self._side)
