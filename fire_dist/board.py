"""TensorBoard's event files, on a disk or in a bucket."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from fire_dist.location import Location


class Board:
    """An object in a bucket cannot be appended to, so events are written locally and `flush` uploads them."""

    def __init__(self, folder: Location, purge_after: int | None = None) -> None:
        self.folder = folder
        self._spool = None if folder.is_local else tempfile.TemporaryDirectory(prefix="fire-dist-board-")
        local = self._spool.name if self._spool else folder.url
        # The purge hides what a failed attempt logged past its checkpoint.
        self._writer = SummaryWriter(local, purge_step=None if purge_after is None else purge_after + 1, flush_secs=5)

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *error: object) -> None:
        self.flush()
        self._writer.close()
        if self._spool:
            self._spool.cleanup()

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        for tag, value in values.items():
            self._writer.add_scalar(tag, value, step)

    def image(self, tag: str, pixels: np.ndarray, step: int) -> None:
        self._writer.add_image(tag, pixels, step, dataformats="HWC")

    def settings(self, values: Mapping[str, Any]) -> None:
        self._writer.add_text("settings", "\n".join(f"    {name} = {value!r}" for name, value in values.items()), 0)

    def flush(self) -> None:
        self._writer.flush()
        for file in Path(self._spool.name).iterdir() if self._spool else ():
            (self.folder / file.name).write(file.read_bytes())
