"""Published vectors: word2vec (text or .bin), GloVe and fastText (.vec) files."""

import numpy as np

from fire_dist.errors import UserError, require
from fire_dist.location import Location
from fire_dist.model import Model
from fire_dist.shape import Shape
from fire_dist.vocabulary import UNKNOWN, Vocabulary, normalize


def read_vectors(path: str, within: Vocabulary | None = None) -> Model:
    """Words are lower-cased, and the first spelling wins. `within` keeps only a corpus's words, with its counts."""
    file = Location(path)
    if not file.exists():
        raise UserError(f"there is no file or folder {file}")
    keyed = require("gensim.models", "baselines").KeyedVectors
    try:
        with file.fs.open(file.url, "rb", compression="infer") as stream:
            has_header = len(stream.readline(1000).split()) == 2  # GloVe's files have none
        vectors = keyed.load_word2vec_format(file.url, binary=".bin" in file.name.lower(), no_header=not has_header)
    except (ValueError, EOFError, TypeError, MemoryError) as error:
        raise UserError(f"{file} is not a word2vec, GloVe or fastText .vec file ({error!s:.80})") from error
    first: dict[str, int] = {}
    for index, word in enumerate(vectors.index_to_key):
        if word is not None:  # gensim leaves None in the place of a repeated word
            first.setdefault(normalize(word), index)
    first.pop(UNKNOWN, None)
    if within:
        words = [word for word in within.words[1:] if word in first]
        counts = within.counts[within.rows(words)]
    else:  # such files go by frequency, so Zipf's law stands in for the counts that SIF weights need
        words, counts = list(first), 10**9 // np.arange(1, len(first) + 1)
    if not words:
        raise UserError(f"{file} has no word of the vocabulary")
    table = vectors.vectors[[first[word] for word in words]]
    vocabulary = Vocabulary([UNKNOWN, *words], np.append(0, counts))
    return Model(np.vstack([table.mean(0), table]), vocabulary, Shape(model="vectors", dim=table.shape[1]))
