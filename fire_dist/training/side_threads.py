"""Threads that work on a device beside the steps. On a GPU they have a stream of their own."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import torch

Task = Callable[[], None]


class SideThreads:
    """The two streams wait for each other on the device, so the host waits only for launches."""

    def __init__(self, device: torch.device, count: int) -> None:
        self._library = torch.get_device_module(device)
        self._main = self._library.current_stream(device)
        self._side = torch.cuda.Stream(device) if device.type == "cuda" else torch.cpu.Stream()
        numbered = getattr(self._side, "device", device)  # a new thread would use GPU 0
        self._pool = ThreadPoolExecutor(count, "side", self._library.set_device, (numbered,))
        self._running: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._main.wait_stream(self._side)  # it may be filling memory that is about to be freed

    def _run(self, task: Task) -> None:
        with self._library.stream(self._side):
            task()

    def start(self, tasks: Iterable[Task]) -> None:
        """They come after all that the main stream has been given so far."""
        self._side.wait_stream(self._main)
        self._running = [self._pool.submit(self._run, task) for task in tasks]

    def finish(self) -> None:
        """Whatever the main stream is given next comes after the tasks. Raises their errors."""
        for task in self._running:
            task.result()
        self._main.wait_stream(self._side)
