"""The model that people query: a table, its words, and functions of rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from fire_dist import rows, stored, tokenizer, vocabulary
from fire_dist.blend import Blend
from fire_dist.errors import UserError, refuse_one_text
from fire_dist.location import Location, PathLike
from fire_dist.queries import parse_query
from fire_dist.run import checkpoint_table, read_tensors
from fire_dist.senses import Sense, choose_sense, find_senses
from fire_dist.shape import Shape
from fire_dist.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from fire_dist.torch_module import WordRows

TABLE = "table.safetensors"
_HISTORY = ("step", "triples", "settings", "dataset", "fingerprint")
_COMMON_COUNT = 40

Query = str | Blend


class Model:
    """Wherever a method takes a word, it also takes a `Blend`. Letter case does not matter."""

    def __init__(
        self,
        table: np.ndarray,
        vocabulary: Vocabulary,
        shape: Shape,
        tokenizer: dict[str, Any] | None = None,
        history: dict[str, Any] | None = None,
    ) -> None:
        if table.shape != (len(vocabulary), shape.width):
            raise UserError(
                f"a table of {table.shape} does not fit {len(vocabulary)} words of {shape.width} parameters"
            )
        self.table = np.ascontiguousarray(table, np.float32)  # [words, parameters]
        self.vocabulary, self.shape = vocabulary, shape
        self.tokenizer = tokenizer or {"kind": "nltk", "lowercase": True}
        self.history: dict[str, Any] = {"step": 0, "triples": 0} | (history or {})  # how it was trained

    @classmethod
    def read(cls, folder: stored.Stored) -> "Model":
        table = checkpoint_table(folder) if folder["kind"] == "checkpoint" else read_tensors(folder, TABLE)["table"]
        history = {key: folder[key] for key in _HISTORY if key in folder.manifest}
        return cls(table, Vocabulary.read(folder), Shape.pick(folder["shape"]), folder["tokenizer"], history)

    def save(self, path: PathLike, beside: tuple[str, ...] = ()) -> None:
        """Into a new folder, or one that holds only the entries named in `beside`."""
        folder = Location(path)
        files = {TABLE: safetensors.numpy.save({"table": self.table}), vocabulary.FILE: self.vocabulary.to_bytes()}
        stored.require_empty(folder, but=(*files, *beside))  # an interrupted save may have left these
        receipts = {name: stored.put(folder / name, data) for name, data in files.items()}
        facts = {"shape": self.shape.to_dict(), "tokenizer": self.tokenizer, "vocab_size": len(self)}
        stored.commit(folder, "model", receipts, **facts, **self.history)

    def info(self) -> dict[str, Any]:
        sizes = {"vocab_size": len(self), "parameters": self.shape.width}
        return {"kind": "model", **sizes, **self.shape.to_dict(), **self.history}

    # Words

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @property
    def counts(self) -> np.ndarray:
        return self.vocabulary.counts

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.vocabulary

    def __getitem__(self, word: str) -> Blend:
        if not isinstance(word, str):
            raise UserError(f"a word is a string, not {word!r:.100}: model.words has the word of each row")
        return Blend(self, self.vocabulary.rows([word]), np.ones(1))

    def __repr__(self) -> str:
        return f"<{self.shape.model} model: {len(self):,} words x {self.shape.width} parameters>"

    def blend(self, query: Query) -> Blend:
        blend = self[query] if isinstance(query, str) else query
        if not isinstance(blend, Blend) or blend.model is not self:
            raise UserError(f"{query!r} is neither a word nor a sum of this model's words")
        return blend

    def sentence(self, text: str) -> Blend:
        """The SIF-weighted sum of a sentence's known words, split by the model's own tokeniser."""
        if not isinstance(text, str):
            raise UserError(f"a sentence is one string, not {text!r:.100}: join its words with spaces")
        known = self.vocabulary.rows_or_zero(tokenizer.split(text, self.tokenizer["kind"]))
        known = known[known > 0]
        if not len(known):
            raise UserError(f"no word of {text[:100]!r} is in the vocabulary")
        return Blend(self, known, self.vocabulary.sif_weights(known))

    def parse(self, text: str) -> Blend:
        """A word, a sum such as `river + 0.5*bank - money`, or else a sentence."""
        return parse_query(self, text.strip())

    # Similarity

    def _mix(self, queries: Sequence[Query]) -> tuple[np.ndarray, "csr_array"]:
        """The distinct rows that the queries use, and each query's weights on them."""
        from scipy.sparse import csr_array

        refuse_one_text(queries)
        blends = [self.blend(query) for query in queries]
        used, columns = np.unique(np.concatenate([np.zeros(0, int), *(b.rows for b in blends)]), return_inverse=True)
        starts = np.cumsum([0, *(len(blend.rows) for blend in blends)])
        weights = np.concatenate([np.zeros(0), *(blend.weights for blend in blends)], dtype=np.float32)
        return self.table[used], csr_array((weights, columns, starts), shape=(len(blends), len(used)))

    def similarity(self, a: Query, b: Query) -> float:
        """Formula 3 for words; for sums it is additive in both arguments."""
        a, b = self.blend(a), self.blend(b)
        return float(a.weights @ rows.cross(self.shape, self.table[a.rows], self.table[b.rows]) @ b.weights)

    def paired_similarity(self, a: Sequence[Query], b: Sequence[Query]) -> np.ndarray:
        """similarity(a[i], b[i]): [n]"""
        (rows_a, weights_a), (rows_b, weights_b) = self._mix(a), self._mix(b)
        if len(a) != len(b):
            raise UserError(f"pairs need two lists of one length, not of {len(a)} and {len(b)}")
        return rows.paired_sums(weights_a, weights_b, lambda i, j: rows.paired(self.shape, rows_a[i], rows_b[j]))

    def cross_similarity(self, a: Sequence[Query], b: Sequence[Query]) -> np.ndarray:
        """similarity(a[i], b[j]): [n, m]"""
        (rows_a, weights_a), (rows_b, weights_b) = self._mix(a), self._mix(b)
        return weights_a @ rows.cross(self.shape, rows_a, rows_b) @ weights_b.T

    def closeness(self, a: Query, b: Query) -> float:
        """Formula 9, sim(a, b) - (sim(a, a) + sim(b, b)) / 2: it is 0 for equals, and lower for things apart."""
        return self.similarity(a, b) - (self.similarity(a, a) + self.similarity(b, b)) / 2

    def sentence_similarity(self, a: str, b: str) -> float:
        """The closeness of two sentences."""
        return self.closeness(self.sentence(a), self.sentence(b))

    @cached_property
    def common_words(self) -> int:
        """How many of the first rows had enough text to be trusted as neighbours."""
        return min(max(int((self.counts[1:] >= _COMMON_COUNT).sum()) + 1, 2000), 50_000, len(self))

    def neighbors(self, query: Query, count: int = 10, among: int | None = None) -> list[tuple[str, float]]:
        """The words of highest `similarity`, best first, leaving out the query's own.

        Rare words reach high similarities by chance, so only common ones are searched; `among` sets how many of the
        most frequent, and `among=len(model)` searches all.
        """
        if among is not None and (not isinstance(among, Integral) or among < 0):
            raise UserError(f"among is how many of the most frequent words to search, not {among!r:.100}")
        blend = self.blend(query)
        scores = blend.weights @ rows.cross(
            self.shape, self.table[blend.rows], self.table[: among or self.common_words]
        )
        left_out = {0, *blend.rows.tolist()}
        best = [row for row in rows.highest(scores, count + len(left_out)) if row not in left_out]
        return [(self.words[row], float(scores[row])) for row in best[: max(count, 0)]]

    def odd_one_out(self, words: Sequence[str]) -> str:
        """The word that is least close to the others."""
        if len(words) < 3:
            raise UserError("an odd one out needs at least three words")
        similarities = self.cross_similarity(words, words)
        return words[int(np.argmin(similarities.mean(1) - similarities.diagonal() / 2))]

    # What only FIRE can

    def field(self, query: Query, points: np.ndarray) -> np.ndarray:
        """The field at points [..., D]: [...]"""
        blend, points = self.blend(query), np.asarray(points, np.float32)
        if points.shape[-1:] != (self.shape.dim,):
            raise UserError(f"points must have shape [..., {self.shape.dim}], not {list(points.shape)}")
        values = rows.field(self.shape, self.table[blend.rows], points.reshape(-1, self.shape.dim))
        return (blend.weights @ values).reshape(points.shape[:-1])

    def measure(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Locations [n, D] and masses [n]."""
        blend = self.blend(query)
        locations, masses = rows.measure(self.shape, self.table[blend.rows])
        return locations.reshape(-1, self.shape.dim), (blend.weights[:, None] * masses).ravel()

    def senses(self, query: Query) -> list[Sense]:
        """The groups into which a word's neighbours fall, heaviest first."""
        return find_senses(self, self.blend(query))

    def sense_in(self, word: str, sentence: str) -> Sense:
        """The one of `senses(word)` that a sentence uses."""
        return choose_sense(self, word, sentence)

    def to_torch(self, trainable: bool = True) -> "WordRows":
        """A copy of the rows as a differentiable `torch.nn.Module`."""
        from fire_dist.torch_module import WordRows

        return WordRows(self.table, self.vocabulary, self.shape, trainable)
