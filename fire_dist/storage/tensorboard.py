"""TensorBoard's event files, on a disk or in a bucket."""

import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from fire_dist.storage import owned
from fire_dist.storage.location import Location

# TensorBoard sorts its cards by their tags. So those that matter most get a second, which is first.
_OVERVIEW = {
    "heldout/corpus/strict_loss": "1_overview/1_heldout_loss",
    "train/loss": "1_overview/2_training_loss",
    "mean/words-12/paper_spearman": "1_overview/3_words_mean_of_12",
    "mean/sts-24/paper_pearson": "1_overview/4_sentences_sts",
    "train/triples_per_second": "1_overview/5_triples_per_second",
    "train/stage": "1_overview/6_stage",
}


def _wait_for_an_unused_second(folder: Location) -> None:
    """Keep event files in order: their names have the second, then numbers that sort badly."""
    now = time.time()
    if any(f".tfevents.{int(now)}." in name for name in folder.names()):
        time.sleep(1 - now % 1)


class TensorBoard(AbstractContextManager["TensorBoard"]):
    """A context manager that writes events into `folder`.

    An object in a bucket cannot be appended to, so there the events are written locally, and
    `flush` uploads them. `purge_after` hides what a failed attempt logged past that step.
    """

    def __init__(self, folder: Location, purge_after: int | None = None) -> None:
        self.folder = folder
        _wait_for_an_unused_second(folder)
        self._spool = None if folder.is_local else tempfile.TemporaryDirectory(prefix="fire-dist-")
        suffix = f".{uuid.uuid4().hex[:12]}"
        self._writer = SummaryWriter(
            self._spool.name if self._spool else folder.url,
            purge_step=None if purge_after is None else purge_after + 1,
            flush_secs=5,
            filename_suffix=suffix,
        )
        files = Path(self._writer.log_dir).glob(f"*{suffix}")
        owned.record(folder, [file.name for file in files])

    def __exit__(self, *error: object) -> None:
        self.flush()
        self._writer.close()
        if self._spool:
            self._spool.cleanup()

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        for tag, value in values.items():
            self._writer.add_scalar(tag, value, step)
            if tag in _OVERVIEW:
                self._writer.add_scalar(_OVERVIEW[tag], value, step)

    def image(self, tag: str, pixels: np.ndarray, step: int) -> None:
        """Log a picture [height, width, 3] of uint8."""
        self._writer.add_image(tag, pixels, step, dataformats="HWC")

    def settings(self, values: Mapping[str, Any]) -> None:
        lines = [f"    {name} = {value!r}" for name, value in values.items()]  # Markdown's code
        self._writer.add_text("settings", "\n".join(lines), 0)

    def text(self, tag: str, text: str, step: int) -> None:
        self._writer.add_text(tag, text, step)

    def flush(self) -> None:
        self._writer.flush()
        if self._spool:
            for file in Path(self._spool.name).iterdir():
                (self.folder / file.name).write(file.read_bytes())
