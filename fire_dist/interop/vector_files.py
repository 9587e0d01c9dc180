"""Published vectors: word2vec (text or .bin), GloVe and fastText (.vec or .bin) files."""

import struct

import numpy as np

from fire_dist.errors import UserError
from fire_dist.families.settings import Shape
from fire_dist.interop import fasttext_files, vector_rows
from fire_dist.query.model import Model
from fire_dist.storage.location import Location
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.subword_files import Subwords
from fire_dist.storage.text_files import DECOMPRESSION_ERRORS
from fire_dist.text.rules import VERSION, Rules, composed
from fire_dist.text.vocabulary import UNKNOWN, Vocabulary, zipf_counts

_MIN_SORTED_WORDS = 20  # fewer words may be in alphabetical order by chance
_PICKLE_MAGIC = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_OF_GENSIM = (AssertionError, NotImplementedError, struct.error)  # for a .bin that it cannot read

Vectors = tuple[list[str], np.ndarray, Subwords | None]


def _vectors(file: Location) -> Vectors:
    with file.fs.open(file.url, "rb", compression="infer") as stream:
        head = stream.read(100_000)
    if head.startswith(fasttext_files.MAGIC):
        return fasttext_files.read(file)
    if head.startswith(_PICKLE_MAGIC):
        raise UserError(
            f"{file} is a pickle, as gensim's .model and .kv files are, and loading one runs code. "
            "If you trust it, convert it in Python: m = gensim.utils.SaveLoad.load(FILE); "
            'getattr(m, "wv", m).save_word2vec_format("vectors.txt")'
        )
    is_binary = vector_rows.is_binary(head)
    with file.fs.open(file.url, "rb", compression="infer") as stream:
        rows = vector_rows.binary_rows(stream) if is_binary else vector_rows.text_rows(stream)
    if not rows:
        raise ValueError("it holds no vectors")
    return [word for word, _ in rows], np.stack([vector for _, vector in rows]), None


def _checked_vectors(file: Location) -> Vectors:
    if not file.exists():
        raise UserError(f"there is no file or folder {file}")
    if file.name.lower().endswith(".zip"):
        raise UserError(f"{file} is an archive: unpack it, and name one of its files")
    try:
        spellings, vectors, subwords = _vectors(file)
    except UserError:
        raise
    except (ValueError, OSError, MemoryError, *_OF_GENSIM, *DECOMPRESSION_ERRORS) as error:
        raise UserError(
            f"{file} is not a word2vec, GloVe or fastText file: {error!s:.100}"
        ) from error
    is_finite = np.isfinite(vectors).all(1)
    if not is_finite.all():
        word = spellings[is_finite.argmin()]
        raise UserError(f"{file}: the vector of {word[:100]!r} is not finite: remove it")
    return spellings, vectors, subwords


def model_of_vectors(
    vectors: np.ndarray, vocabulary: Vocabulary, subwords: Subwords | None = None
) -> Model:
    """Return a model with vectors [words - 1, D] for all rows but <unk>, which gets their mean."""
    table = np.vstack([vectors.mean(0), vectors])
    shape = Shape(model="vectors", dim=table.shape[1]).to_dict()
    return Model(Contents(table, vocabulary, shape, subwords=subwords))


def _stand_in_counts(words: list[str]) -> np.ndarray:
    """Estimate counts for SIF weights: by Zipf's law, or all equal if the file is alphabetical."""
    is_sorted = words in (sorted(words), sorted(words, key=str.lower))
    if is_sorted and len(words) >= _MIN_SORTED_WORDS:
        return np.ones(len(words), np.int64)
    return zipf_counts(len(words))


def read_vectors(path: str, within: Vocabulary | None = None) -> Model:
    """Read a file of vectors. Words keep their letter case; of two equal ones the first wins.

    Args:
        path: The file, which may be compressed.
        within: Keep only this corpus's words, with its counts. A word that the file lacks gets the
            vector of its first spelling in another case.
    """
    file = Location(path)
    spellings, vectors, subwords = _checked_vectors(file)
    first_rows: dict[str, int] = {}
    for row, spelling in enumerate(spellings):
        if spelling and spelling.lower() != UNKNOWN:
            first_rows.setdefault(composed(spelling), row)
    words, rows = list(first_rows), np.array(list(first_rows.values()), int)
    rules = Rules(version=VERSION)
    rules = Rules(version=VERSION, lowercase=all(rules.spelled(word) == word for word in words))
    vocabulary = Vocabulary([UNKNOWN, *words], np.append(0, _stand_in_counts(words)), rules)
    if within:
        found = vocabulary.rows_or_zero(within.words[1:])
        (known,) = found.nonzero()
        words, rows = [within.words[row + 1] for row in known], rows[found[known] - 1]
        vocabulary = Vocabulary([UNKNOWN, *words], [0, *within.counts[known + 1]], within.rules)
    if not words:
        raise UserError(f"{file} has no word of the vocabulary")
    return model_of_vectors(vectors[rows], vocabulary, subwords)
