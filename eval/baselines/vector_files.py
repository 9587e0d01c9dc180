"""Published vectors: word2vec (text or .bin), GloVe and fastText (.vec) files."""

import codecs
import logging
import lzma
import re
import zlib
from typing import IO

import numpy as np

from fire_dist.errors import UserError, require
from fire_dist.location import Location
from fire_dist.model import Model
from fire_dist.shape import MAX_PARAMETERS, Shape
from fire_dist.vocabulary import UNKNOWN, Vocabulary, normalize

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
    """From the right, since a few of GloVe's words hold spaces, and gensim writes even an empty word."""
    cells = line.rsplit(None, dim)
    word, *numbers = [b"", *cells] if len(cells) == dim and line[:1].isspace() else cells
    if not dim or len(numbers) < dim or _ENDS_IN_NUMBER.search(word):
        raise ValueError
    return word.strip().decode(), np.array(numbers, np.float32)


def _text_vectors(stream: IO[bytes]) -> Vectors:
    rows: list[tuple[str, np.ndarray]] = []
    count, dim = None, 0
    for number, raw in enumerate(iter(lambda: stream.readline(_MAX_LINE_BYTES), b""), 1):
        if not (line := raw.removeprefix(codecs.BOM_UTF8 if number == 1 else b"").rstrip()):
            continue
        if not dim and (header := _HEADER.fullmatch(line)):
            count, dim = map(int, header.groups())
        elif len(rows) == count:
            log.warning("the file's first line counts %d words, so the lines from %d on are left out", count, number)
            break
        else:
            dim = dim or len(line.split()) - 1
            try:
                rows.append(_row(line, dim))
            except ValueError:
                wanted = f"{dim} numbers" if rows or count else "its numbers"
                raise ValueError(f"line {number} is not a UTF-8 word and {wanted}, between spaces or tabs") from None
    if not rows:
        raise ValueError("it holds no vectors")
    if count and count > len(rows):
        raise ValueError(f"its first line counts {count:,} words, and {len(rows):,} follow")
    return [word for word, _ in rows], np.stack([vector for _, vector in rows])


def _vectors(file: Location) -> Vectors:
    with file.fs.open(file.url, "rb", compression="infer") as stream:
        is_binary = _is_binary(stream.read(1000))
    if is_binary:
        vectors = require("gensim.models", "baselines").KeyedVectors.load_word2vec_format(file.url, binary=True)
        words = [word for word in vectors.index_to_key if word is not None]  # gensim ends with a None for each repeat
        return words, vectors.vectors[: len(words)]
    with file.fs.open(file.url, "rb", compression="infer") as stream:
        return _text_vectors(stream)


def read_vectors(path: str, within: Vocabulary | None = None) -> Model:
    """Words are lower-cased, and the first spelling wins. `within` keeps only a corpus's words, with its counts."""
    file = Location(path)
    if not file.exists():
        raise UserError(f"there is no file or folder {file}")
    if file.name.lower().endswith(".zip"):
        raise UserError(f"{file} is an archive: unpack it, and name one of its files")
    try:
        spellings, vectors = _vectors(file)
    except UserError:
        raise
    except (ValueError, EOFError, OSError, MemoryError, zlib.error, lzma.LZMAError) as error:
        raise UserError(f"{file} is not a word2vec, GloVe or fastText .vec file: {error!s:.100}") from error
    if not (is_finite := np.isfinite(vectors).all(1)).all():
        raise UserError(f"{file}: the vector of {spellings[is_finite.argmin()][:100]!r} is not finite: remove it")
    first: dict[str, int] = {}
    for index, word in enumerate(spellings):
        first.setdefault(normalize(word), index)
    first.pop(UNKNOWN, None)
    first.pop("", None)
    if within:
        words = [word for word in within.words[1:] if word in first]
        counts = within.counts[within.rows(words)]
    else:  # such files go by frequency, so Zipf's law stands in for the counts that SIF weights need
        words, counts = list(first), 10**9 // np.arange(1, len(first) + 1)
    if not words:
        raise UserError(f"{file} has no word of the vocabulary")
    table = vectors[[first[word] for word in words]]
    vocabulary = Vocabulary([UNKNOWN, *words], np.append(0, counts))
    return Model(np.vstack([table.mean(0), table]), vocabulary, Shape(model="vectors", dim=table.shape[1]))
