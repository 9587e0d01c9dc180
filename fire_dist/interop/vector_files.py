"""Published vectors: word2vec (text or .bin), GloVe and fastText (.vec) files."""

import codecs
import logging
import lzma
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np

from fire_dist.config.settings import MAX_PARAMETERS
from fire_dist.errors import UserError, require
from fire_dist.families.settings import Shape
from fire_dist.query.model import Model
from fire_dist.storage.location import Location
from fire_dist.text.vocabulary import UNKNOWN, Vocabulary, normalize, zipf_counts

log = logging.getLogger(__name__)

_MAX_LINE_BYTES = 100 * MAX_PARAMETERS
_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)")  # words and dimensions; GloVe's files have none
_FIRST_ROW = re.compile(rb"\d+ (\d+)\n\S*\s(.*)", re.DOTALL)
_PRINTABLE = re.compile(rb"[\s -~]*")
_ENDS_IN_NUMBER = re.compile(rb"\s[-+]?[\d.]*\d([eE][-+]?\d+)?$")

Vectors = tuple[list[str], np.ndarray]


def _is_binary(head: bytes) -> bool:
    """Whether what follows the header and the first word is raw floats, and no line of numbers."""
    if not (match := _FIRST_ROW.match(head)):
        return False
    dim, rest = int(match[1]), match[2]
    line = rest.partition(b"\n")[0]
    is_line_of_numbers = len(line.split()) >= dim and _PRINTABLE.fullmatch(line)
    return not is_line_of_numbers and not _PRINTABLE.fullmatch(rest[: 4 * dim])


def _row(line: bytes, dim: int) -> tuple[str, np.ndarray]:
    """A word and its vector. Raises `ValueError`."""
    cells = line.rsplit(None, dim)  # from the right, since a few of GloVe's words hold spaces
    if len(cells) == dim and line[:1].isspace():  # gensim writes even an empty word
        cells.insert(0, b"")
    word, *numbers = cells
    if not dim or len(numbers) < dim or _ENDS_IN_NUMBER.search(word):
        raise ValueError
    return word.strip().decode(), np.array(numbers, np.float32)


def _lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not empty, with their numbers."""
    for number, line in enumerate(iter(partial(stream.readline, _MAX_LINE_BYTES), b""), 1):
        if number == 1:
            line = line.removeprefix(codecs.BOM_UTF8)
        if line := line.rstrip():
            yield number, line


def _text_vectors(stream: IO[bytes]) -> Vectors:
    words: list[str] = []
    vectors = []
    count, dim = None, 0
    for number, line in _lines(stream):
        if not dim and (header := _HEADER.fullmatch(line)):
            count, dim = map(int, header.groups())
            continue
        if len(words) == count:
            log.warning(
                "the file's first line counts %d words, so the lines from %d on are left out",
                count,
                number,
            )
            break
        dim = dim or len(line.split()) - 1
        try:
            word, vector = _row(line, dim)
        except ValueError:
            wanted = f"{dim} numbers" if words or count else "its numbers"
            raise ValueError(
                f"line {number} is not a UTF-8 word and {wanted}, between spaces or tabs"
            ) from None
        words.append(word)
        vectors.append(vector)
    if not words:
        raise ValueError("it holds no vectors")
    if count and count > len(words):
        raise ValueError(f"its first line counts {count:,} words, and {len(words):,} follow")
    return words, np.stack(vectors)


def _binary_vectors(file: Location) -> Vectors:
    gensim = require("gensim.models", "baselines")
    loaded = gensim.KeyedVectors.load_word2vec_format(file.url, binary=True)
    # gensim ends with a None for each word that repeats.
    words = [word for word in loaded.index_to_key if word is not None]
    return words, loaded.vectors[: len(words)]


def _vectors(file: Location) -> Vectors:
    with file.fs.open(file.url, "rb", compression="infer") as stream:
        if _is_binary(stream.read(1000)):
            return _binary_vectors(file)
    with file.fs.open(file.url, "rb", compression="infer") as stream:
        return _text_vectors(stream)


def _checked_vectors(file: Location) -> Vectors:
    if not file.exists():
        raise UserError(f"there is no file or folder {file}")
    if file.name.lower().endswith(".zip"):
        raise UserError(f"{file} is an archive: unpack it, and name one of its files")
    try:
        spellings, vectors = _vectors(file)
    except UserError:
        raise
    except (ValueError, EOFError, OSError, MemoryError, zlib.error, lzma.LZMAError) as error:
        raise UserError(
            f"{file} is not a word2vec, GloVe or fastText .vec file: {error!s:.100}"
        ) from error
    is_finite = np.isfinite(vectors).all(1)
    if not is_finite.all():
        word = spellings[is_finite.argmin()]
        raise UserError(f"{file}: the vector of {word[:100]!r} is not finite: remove it")
    return spellings, vectors


def model_of_vectors(
    vectors: np.ndarray, vocabulary: Vocabulary, tokenizer: dict[str, Any] | None = None
) -> Model:
    """From vectors [words - 1, D] for all rows but <unk>, which takes their mean."""
    table = np.vstack([vectors.mean(0), vectors])
    return Model(table, vocabulary, Shape(model="vectors", dim=table.shape[1]), tokenizer)


def read_vectors(path: str, within: Vocabulary | None = None) -> Model:
    """Read a file of vectors. Words are lower-cased, and the first spelling wins.

    Args:
        path: The file, which may be compressed.
        within: Keep only this corpus's words, with its counts. Otherwise Zipf's law stands in for
            the counts, which SIF weights need: such files go by frequency.
    """
    file = Location(path)
    spellings, vectors = _checked_vectors(file)
    first_rows: dict[str, int] = {}
    for row, spelling in enumerate(spellings):
        first_rows.setdefault(normalize(spelling), row)
    first_rows.pop(UNKNOWN, None)
    first_rows.pop("", None)
    if within:
        words = [word for word in within.words[1:] if word in first_rows]
        counts = within.counts[within.rows(words)]
    else:
        words = list(first_rows)
        counts = zipf_counts(len(words))
    if not words:
        raise UserError(f"{file} has no word of the vocabulary")
    vocabulary = Vocabulary([UNKNOWN, *words], np.append(0, counts))
    return model_of_vectors(vectors[[first_rows[word] for word in words]], vocabulary)
