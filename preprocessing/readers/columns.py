"""Finding the word column and the lemma column in files with one token per line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import UserError
from fire_dist.text.masks import PAD, clean, utf_8
from fire_dist.text.tokenizer import SENTENCE_MARK
from preprocessing.readers.head import most

_NO_LEMMA = pa.array(["", "_", "-", "<unknown>", "@card@", "@ord@", "[number]"])
_PART_OF_SPEECH = r"-[a-z]$"  # as in Sketch Engine's boat-n
_MAX_INDEX_COLUMN = 2  # CoNLL-2012 has a document and a part before it
_SPAN_TAG = re.compile(r"O|[BIESLU]-\S+")
_TAG = re.compile(r"[A-Z]{1,6}[$\d]?([-_]\S+)?|nn[sp]*|vb[dgnpz]?|jj[rs]?|dt|at|in|rb|c[cd]|prp")
_ALSO_WORDS = {"at", "in", "I", "A"}
_WITH_A_TAG = re.compile(r"([^/_:\d]+)[/_]([A-Za-z$.,:+*-]{1,6})")
_POSITION = re.compile(r"\d+([-_.]\d+)*")  # of a token: TIGER's 3_1, or WebAnno's offsets 0-5


def _mostly_match(pattern: re.Pattern[str], cells: Sequence[str], share: float = 0.9) -> bool:
    return most([bool(pattern.fullmatch(cell)) for cell in cells], share)


def has_tags(rows: list[list[str]]) -> bool:
    """Return whether space-separated cells are a token and its tags, and not a sentence."""
    if not most([len(row) == len(rows[-1]) > 1 for row in rows], 0.7):
        return False
    columns = list(zip(*(row for row in rows if len(row) == len(rows[-1])), strict=True))
    if has_span_tags(rows):
        return True
    is_all_capitals = all(cell.upper() == cell for row in rows for cell in row)
    is_a_list = all(cell.istitle() for cell in columns[0]) and len(columns) == 2  # Austin TX
    are_tags = any(
        _mostly_match(_TAG, cells, 0.6) and set(filter(_TAG.fullmatch, cells)) - _ALSO_WORDS
        for cells in columns[1:]
    )
    return len(rows) > 2 and are_tags and not is_all_capitals and not is_a_list


def has_span_tags(rows: list[list[str]]) -> bool:
    """Return whether a column after the first has the tags of names and chunks, such as B-LOC."""
    columns = list(zip(*rows, strict=False))[1:]
    return any(_mostly_match(_SPAN_TAG, cells) for cells in columns)


def is_tagged_text(text: str) -> bool:
    """Return whether a text is words with tags, as in owls/NNS, and not ids such as node_A."""
    chunks = text.split()
    pairs = [match.groups() for match in map(_WITH_A_TAG.fullmatch, chunks) if match]
    words, tags = ({pair[side] for pair in pairs} for side in (0, 1))
    return len(pairs) >= max(0.6 * len(chunks), 3) and len(words) >= len(tags) > 1


def _counts_up(cells: tuple[str, ...]) -> bool:
    """Return whether a column counts up like token indices. CoNLL-U also has 1-2 and 8.1."""
    numbers = [int(cell[:9]) for cell in cells if cell.isdecimal()]
    steps = [b == a + 1 or (b <= 1 and a != b) for a, b in pairwise(numbers)]
    return len(numbers) > len(cells) / 2 and (most(steps, 0.6) or set(numbers) == {1})


def index_column(rows: list[list[str]]) -> int | None:
    """Return the column that numbers the tokens, if one comes before the word."""
    columns = list(zip(*rows, strict=False))
    for place, cells in enumerate(columns[:-1][: _MAX_INDEX_COLUMN + 1]):
        if _counts_up(cells):
            return place
        if not most([a == b for a, b in pairwise(cells)], 0.6):  # a document's name would repeat
            break
    return None


def _word_column(rows: list[list[str]], first: int) -> int:
    """Return the first column from `first` on that holds neither positions nor span tags."""
    columns = list(zip(*rows, strict=False))
    for place, cells in enumerate(columns[first:], first):
        if not (_mostly_match(_POSITION, cells) or _mostly_match(_SPAN_TAG, cells)):
            return place
    return first


def _lemma_column(rows: list[list[str]], word: int) -> int:
    """Return the lemma column: it begins like the words, but is not just their lower case."""
    columns = [[cell.lower() for cell in cells] for cells in zip(*rows, strict=False)]
    ranks = {}
    for place, cells in enumerate(columns[word + 1 :], word + 1):
        pairs = list(zip(cells, columns[word], strict=True))
        if most([cell[:1] == its_word[:1] for cell, its_word in pairs], 0.5):
            shared = sum(cell[:3] == its_word[:3] for cell, its_word in pairs if its_word.isalpha())
            ranks[place] = shared > 0, cells != columns[word], shared
    if not ranks:
        raise UserError("no column looks like lemmas: if it has one, give its number as --column")
    return max(ranks, key=ranks.__getitem__)


@dataclass(frozen=True)
class Columns:
    """The columns of a file with one token per line. `chosen` is the one that is read."""

    index: int | None
    word: int
    chosen: int
    has_parts_of_speech: bool

    @classmethod
    def of(cls, rows: list[list[str]], column: str) -> "Columns":
        """Find the columns from the cells of a file's first lines and the setting `column`."""
        index = index_column(rows)
        word = chosen = _word_column(rows, 0 if index is None else index + 1)
        if column == "lemma":
            chosen = _lemma_column(rows, word)
        elif column != "word":
            chosen, width = int(column) - 1, max(map(len, rows), default=0)
            if chosen >= width:
                raise UserError(f"it has {width} columns, so --column cannot be {column}")
        cells = [row[chosen] for row in rows if chosen < len(row)]
        are_tagged = [bool(re.search(_PART_OF_SPEECH, cell)) for cell in cells]
        return cls(index, word, chosen, column == "lemma" and most(are_tagged))

    def tokens(self, lines: pa.Array, separator: str) -> tuple[pa.Array, pa.Array]:
        """Return each line's word, and the token that is read for it.

        The word replaces a missing lemma, and a token's spaces become _.
        """
        width = max(self.word, self.chosen) + 1
        split = pc.split_pattern(lines, separator, max_splits=width)
        cells = pc.list_slice(split, 0, width, return_fixed_size_list=True)
        words = tokens = pc.ascii_trim_whitespace(pc.list_element(cells, self.word).fill_null(""))
        if self.chosen != self.word:
            chosen = pc.ascii_trim_whitespace(pc.list_element(cells, self.chosen).fill_null(""))
            if self.has_parts_of_speech:
                chosen = pc.replace_substring_regex(chosen, _PART_OF_SPEECH, "")
            tokens = pc.if_else(pc.is_in(chosen, _NO_LEMMA), words, chosen)
        if self.index is not None:  # skip a range (1-2 "zum"): its words follow it
            is_word = pc.ascii_is_decimal(pc.list_element(cells, self.index)).fill_null(False)
            words, tokens = (pc.if_else(is_word, each, "") for each in (words, tokens))
        return words, pc.replace_substring(tokens, " ", "_")


def running_text(words: pa.Array, tokens: pa.Array, ends: pa.Array) -> tuple[str, str, np.ndarray]:
    """Join the lines of a block as `Stretch` needs them.

    Args:
        words, tokens: What each line has, and what is read for it.
        ends: Null for the line of a token. For any other, the end that it stands for, if any.

    Returns:
        The words with a sentence on each line, the tokens, and where each line stops in both.
    """
    sizes = [pc.utf8_length(each).to_numpy() for each in (words, tokens)]
    room = np.maximum(*sizes)  # a lemma may be longer than its word, or shorter
    spaces = pc.if_else(room > 0, " ", "")
    parts = [
        pc.coalesce(
            ends,
            pc.binary_join_element_wise(each, pc.binary_repeat(filler, room - size), spaces, ""),
        )
        for each, filler, size in zip((words, tokens), (" ", PAD), sizes, strict=True)
    ]
    written, text = (str(utf_8(part), "utf-8") for part in parts)
    return written.replace(SENTENCE_MARK, "\n"), text, pc.utf8_length(parts[0]).to_numpy().cumsum()


def lines_of(block: str) -> pa.Array:
    """Split a block that ends with a newline into its lines."""
    whole = pa.array([clean(block)], pa.large_string())
    return pc.split_pattern(whole, "\n").values.cast(pa.string())[:-1]
