"""Splits chunks, the text between two spaces, as NLTK does, while passing few of them to NLTK."""

import importlib.util
import sys
import threading
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.text import frames, marks
from fire_dist.text.rules import normalize

if TYPE_CHECKING:
    from nltk.tokenize import NLTKWordTokenizer

_CONTRACTIONS = ("cannot", "gimme", "gonna", "gotta", "lemme", "wanna")  # words that NLTK splits
_SEPARATOR = "\x03"  # between chunks; cleaned text has none
_ENDS = "\x02"  # after a chunk that ends a sentence
_OPENERS = "\"'([{«“‘"
_CLOSERS = "\"')]}>»”’"

# The letters of most scripts. With \pL the pattern is ten times as slow.
_LETTER = r"[\w\x{c0}-\x{1fff}\x{3040}-\x{d7ff}]"
# Inside, a word has only what NLTK leaves alone: well-known, and/or, 3.5, 1,000.
_WORD = rf"{_LETTER}+(?:(?:[-/.]{_LETTER}|[,:]\d){_LETTER}*)*"
_BEFORE = r"""["(\[“]*"""
_AFTER = r"""(?:['’]s)?[-.,;:!?%"')\]”’]*"""
_FRAMED_WORD = rf"^(?P<before>{_BEFORE})(?P<word>{_WORD})(?P<after>{_AFTER})$"


_importing = threading.Lock()


@cache
def _nltk() -> "NLTKWordTokenizer":
    """Import the tokeniser's module alone, and leave no trace of it.

    NLTK's `__init__` imports scipy and scikit-learn, which would double a first search's time.
    """
    with _importing:
        skipped = [] if "nltk" in sys.modules else ["nltk", "nltk.tokenize"]
        try:
            for name in skipped:
                spec = importlib.util.find_spec(name)
                assert spec, "NLTK is a dependency"
                sys.modules[name] = importlib.util.module_from_spec(spec)
            return importlib.import_module("nltk.tokenize.destructive").NLTKWordTokenizer()
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] in skipped]:
                del sys.modules[name]


@lru_cache(maxsize=50_000)
def nltk_tokens(sentence: str) -> tuple[str, ...]:
    """Tokenise one sentence with NLTK itself, as the benchmarks' protocol requires."""
    return tuple(_nltk().tokenize(normalize(sentence)))


def _split_sentence_end(chunk: str, abbreviations: frozenset[str]) -> tuple[str, bool]:
    """Set a sentence's full stop apart. Initials, abbreviations and ellipses end no sentence."""
    body = chunk.rstrip(_CLOSERS)
    if not body.endswith("."):
        return chunk, body.endswith(("?", "!"))
    stem = body[:-1]
    word = stem.lstrip(_OPENERS)
    is_initial = len(word) == 1 and word.isalpha()
    if is_initial or word.lower() in abbreviations or word.endswith("."):
        return chunk, False
    return f"{stem} {chunk[len(stem) :]}", True


def _by_nltk(chunks: pa.Array, abbreviations: frozenset[str]) -> pa.Array:
    """Do what `split_chunks` does in one call to NLTK, since each call costs 200 microseconds."""
    parts = [_split_sentence_end(chunk, abbreviations) for chunk in chunks.to_pylist()]
    joined = f" {_SEPARATOR} ".join(["", *(text for text, _ in parts), ""])
    spaced = " ".join(_nltk().tokenize(joined)).split(_SEPARATOR)[1:-1]
    marked = [text + _ENDS * ends for text, (_, ends) in zip(spaced, parts, strict=True)]
    return pa.array(marked, pa.string())


def may_split(chunks: pa.Array) -> pa.Array:
    """Return whether each chunk could be more than one token."""
    has_marks = pc.invert(pc.utf8_is_alnum(chunks))
    return pc.or_(has_marks, pc.is_in(pc.ascii_lower(chunks), pa.array(_CONTRACTIONS)))


def split_chunks(chunks: pa.Array, abbreviations: frozenset[str]) -> tuple[pa.Array, np.ndarray]:
    """Return each chunk's tokens joined by spaces, and whether it ends a sentence."""
    by_nltk = partial(_by_nltk, abbreviations=abbreviations)
    spaced = frames.by_frames(chunks, _FRAMED_WORD, abbreviations, by_nltk, "|".join(_CONTRACTIONS))
    return pc.ascii_rtrim(spaced, _ENDS), np.asarray(pc.ends_with(spaced, _ENDS))


def split_marked(chunks: pa.Array, abbreviations: frozenset[str]) -> tuple[pa.Array, np.ndarray]:
    """Do what `split_chunks` does after `marks.set_apart`: the text between marks is a chunk.

    A sentence's end may be followed by marks, such as a quote or an emoji.
    """
    lists = pc.ascii_split_whitespace(chunks)
    parts = lists.values
    is_mark = np.asarray(pc.starts_with(parts, marks.MARK))
    ends = np.array(pc.starts_with(parts, marks.ENDING_MARK))
    is_text = ~is_mark & ~ends & np.asarray(pc.not_equal(parts, ""))
    deciding = np.flatnonzero(is_text | ends)
    spaced, ends[is_text] = split_chunks(parts.filter(is_text), abbreviations)

    parts = pc.ascii_ltrim(parts, marks.MARK + marks.ENDING_MARK)
    parts = pc.replace_with_mask(parts, is_text, spaced)
    chunk_of = pc.list_parent_indices(lists).to_numpy()[deciding]
    is_last = np.diff(chunk_of, append=-1) != 0
    ends_sentence = np.zeros(len(chunks), bool)
    ends_sentence[chunk_of[is_last]] = ends[deciding[is_last]]
    return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, parts), " "), ends_sentence
