"""Cleaning that keeps a text's length, so that each token's offsets hold in the text as written."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

# Control characters that fill the room of what was taken out. `clean` removes a user's own.
SKIP = "\x06"  # stands for a character that is not read, as in a tag
PAD = "\x07"  # continues the character before it: &eacute; becomes é and seven of these
_CONTROLS = [chr(code) for code in (*range(9), *range(14, 28), 0x7F)]


def clean(text: str) -> str:
    """Replace control characters with spaces."""
    for control in _CONTROLS:
        text = text.replace(control, " ")
    return text


def code_points(text: str) -> np.ndarray:
    """Return a text's characters as numbers: [characters] uint32"""
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def utf_8(texts: pa.Array) -> pa.Buffer:
    """Return the bytes of all strings of an array as one, without a copy."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset :]
    return data[bounds[0] : bounds[len(texts)]]


def unmasked(text: str) -> str:
    """Return what is read of a masked text."""
    for filler in SKIP, PAD:
        if filler in text:
            text = "".join(text.split(filler))  # sooner than `replace`
    return text


def mask(
    pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str], text: str
) -> tuple[str, int]:
    """Do what `pattern.subn` does, but fill each replacement up to the length of its match.

    The pattern sees the `unmasked` text. A replacement is literal, and no longer than its match.
    """

    def filled(match: re.Match[str]) -> str:
        new = replacement if isinstance(replacement, str) else replacement(match)
        return new.ljust(len(match[0]), SKIP)

    read = unmasked(text)
    edited, count = pattern.subn(filled, read)
    if len(read) == len(text):
        return edited, count
    if not count:
        return text, 0
    codes = code_points(text).copy()
    codes[(codes != ord(SKIP)) & (codes != ord(PAD))] = code_points(edited)
    return codes.tobytes().decode("utf-32-le"), count
