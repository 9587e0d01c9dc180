"""A model's subwords: vectors of character n-grams, which give one to a word that it lacks."""

from typing import Any, NamedTuple

import numpy as np

from fire_dist.storage import tensor_files
from fire_dist.storage.quantizing import in_4_bits
from fire_dist.storage.stored import Stored
from fire_dist.text.ngrams import Ngrams

SUBWORDS = "subwords.safetensors"


class Subwords(NamedTuple):
    """A word's vector is the mean of its n-grams'. A bucket that is not listed counts as zero."""

    ngrams: Ngrams
    buckets: np.ndarray  # [n] int32, rising
    values: np.ndarray  # [n, D] float32
    is_fitted: bool = False  # to the words' vectors, and not trained with them by fastText

    @classmethod
    def of_all_buckets(cls, ngrams: Ngrams, values: np.ndarray) -> "Subwords":
        """Take fastText's table [buckets, D], without the rows that it never set."""
        buckets = np.flatnonzero(values.any(1) & np.isfinite(values.sum(1))).astype(np.int32)
        return cls(ngrams, buckets, values[buckets])

    @property
    def facts(self) -> dict[str, Any]:
        return {"ngrams": self.ngrams._asdict(), "is_fitted": self.is_fitted}

    def to_bytes(self, quantized: bool = False) -> bytes:
        values = in_4_bits(self.values) if quantized else self.values
        return tensor_files.to_bytes({"buckets": self.buckets, "values": values})


def read(folder: Stored) -> Subwords | None:
    if SUBWORDS not in folder["files"]:
        return None
    facts, tensors = folder["subwords"], tensor_files.read(folder, SUBWORDS)
    return Subwords(Ngrams(**facts["ngrams"]), is_fitted=facts["is_fitted"], **tensors)
