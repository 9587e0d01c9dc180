"""Matrices in few bits: value = (code - middle) * row scale * column scale + column offset."""

from typing import NamedTuple

import numpy as np

_STEP = 0.335  # in standard deviations: it loses least when a normal variable has 16 levels


class Quantized(NamedTuple):
    codes: np.ndarray  # uint8 [n, D], or [n, D / 2] with two in each byte, the low half first
    row_scales: np.ndarray  # [n, 1] or [1, 1]
    column_scales: np.ndarray  # [D]
    column_offsets: np.ndarray  # [D]

    def values(self) -> np.ndarray:
        """Return the matrix that it stands for: [n, D] float32"""
        levels, width = self.codes.astype(np.float32), len(self.column_scales)
        if self.codes.shape[1] < width:
            halves = np.dstack([self.codes & 15, self.codes >> 4]).reshape(len(self.codes), -1)
            levels = halves[:, :width] - np.float32(7.5)
        return levels * self.row_scales * self.column_scales + self.column_offsets


def in_8_bits(values: np.ndarray) -> Quantized:
    """Give each column 256 even steps. Its least value, such as a mass of 0, stays exact."""
    lows, steps = values.min(0), np.ptp(values, axis=0) / 255
    codes = np.rint((values - lows) / steps.clip(1e-30)).astype(np.uint8)
    return Quantized(codes, np.ones((1, 1)), steps, lows)


def in_4_bits(vectors: np.ndarray) -> Quantized:
    """Quantise vectors [n, D] whose numbers are about normal. Each keeps a cosine of 0.99."""
    if vectors.shape[1] < 2:
        return in_8_bits(vectors)
    means, deviations = vectors.mean(0), vectors.std(0)
    standard = (vectors - means) / deviations.clip(1e-30)
    steps = _STEP * np.sqrt(np.square(standard).mean(1, keepdims=True))
    codes = np.rint(standard / steps.clip(1e-30) + 7.5).clip(0, 15).astype(np.uint8)
    codes = np.pad(codes, ((0, 0), (0, codes.shape[1] % 2)))
    return Quantized(codes[:, ::2] | codes[:, 1::2] << 4, steps, deviations, means)
