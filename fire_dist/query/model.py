"""The model that people query. This is its whole public face; `Parts` does the work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fire_dist.errors import UserError, refuse_one_text, require, require_one_text
from fire_dist.families.base import require_field
from fire_dist.query import pruning
from fire_dist.query.blend import Blend, Query, Sum
from fire_dist.query.concordance import Concordance
from fire_dist.query.corrections import Corrections
from fire_dist.query.parsing import parse_query
from fire_dist.query.parts import Parts
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.query.table import WordTable, best_words
from fire_dist.query.tagging import Tagger
from fire_dist.query.vectors import Hit, WordVectors, listed_texts
from fire_dist.storage import model_folder
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.model_folder import Contents
from fire_dist.text.vocabulary import Use

if TYPE_CHECKING:
    from fire_dist.query.torch_module import WordRows

Terms = Query | np.ndarray | Iterable[Query | np.ndarray | tuple[Query | np.ndarray, float]] | None


def _weighted(terms: Terms, sign: int) -> list[tuple[Any, float]]:
    """Read gensim's forms of `positive` and `negative` as (term, weight)."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    if is_vector or isinstance(terms, Query):
        return [(terms, sign)]

    def has_weight(term: Any) -> bool:
        return isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], Real)

    if isinstance(terms, Real):
        raise UserError(f"{terms} is no word: give the number of results as topn={terms}")
    listed: Iterable[Any] = () if terms is None else terms
    return [(term[0], term[1]) if has_weight(term) else (term, sign) for term in listed]


def parts_of(model: "Model") -> Parts:
    """Return what lies behind a model, for fire-dist's own modules."""
    return model._parts


class Model:
    """A trained or imported model, as `fire_dist.load` and `fire_dist.train` return it.

    Wherever a method takes a word, it also takes a `Blend`, a `Sense`, or a sense's id such as
    `bank#2`. Letter case does not matter, unless the model kept it and has both spellings. A model
    with subwords guesses the vector of a word that it lacks; `word in model` is then still false.

    Attributes:
        words: The word of each row. Row 0 is <unk>, and the others go by falling count.
        counts: How often each word stood in the corpus [words].
        table: Each word's parameters [words, parameters] float32.
    """

    def __init__(self, contents: Contents) -> None:
        self._parts = Parts(contents)
        self.words, self.counts = contents.vocabulary.words, contents.vocabulary.counts
        self.table = self._parts.table.rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._parts.with_edits().without_corpus(),)

    def __repr__(self) -> str:
        shape = self._parts.shape
        return f"<{shape.model} model: {len(self):,} words x {shape.width} parameters>"

    def save(
        self,
        path: PathLike,
        *,
        examples: bool = False,
        small: bool = False,
        words: int | None = None,
    ) -> None:
        """Write a folder, or one .zip file, that `fire_dist.load` opens.

        Args:
            path: A new or empty folder, or a new name that ends in .zip, on a disk or in a bucket.
            examples: Include the senses' examples, which are sentences of the corpus.
            small: Store numbers in 4 or 8 bits, and leave out the rarer half of the words if
                the model can guess them.
            words: Keep so many of the most frequent words, in place of all or of that half.
        """
        if words is not None and not (isinstance(words, Integral) and words >= 2):
            raise UserError(f"words is how many to keep, from 2, not {words!r:.100}")
        if small and not self._parts.has_cosine:
            raise UserError("only potential fields and vectors can be saved small")
        model_folder.require_new(Location(path))
        self._parts.with_vectors()
        contents = self._parts.with_edits().without_corpus()
        contents = self._parts.with_examples() if examples else contents
        words = words or (pruning.usual_words(contents) if small else len(self))
        model_folder.save(pruning.pruned(contents, words), Location(path), quantized=small)

    def info(self) -> dict[str, Any]:
        """Return its sizes, shape and history, as `fire-dist info --json` prints them."""
        contents, shape = self._parts.contents, self._parts.shape
        facts: dict[str, Any] = {"vocab_size": len(self), "parameters": shape.width}
        if contents.vectors:
            facts["vector_dimensions"] = contents.vectors.values.shape[1]
        if contents.subwords:
            facts["subwords"] = len(contents.subwords.buckets)
        if contents.senses:
            facts["senses"] = len(contents.senses.senses)
            facts |= {
                f"sense_{key}": value for key, value in contents.senses.facts.items() if value
            }
        origin = {"dataset": contents.dataset} if "fingerprint" in contents.history else {}
        return {"kind": "model", **facts, **shape.to_dict(), **contents.history, **origin}

    # Words, sums and sentences

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        if word in self._parts.vocabulary:
            return True
        named = self._parts.split_id(word)
        return named is not None and named[1] in range(self._parts.senses.count(named[0]))

    def __getitem__(self, query: Query) -> Blend:
        """Return a word or a sense as a `Blend`, ready for sums.

        A model with subwords guesses a word that it lacks, and the blend's `guessed` names it. One
        that cannot be guessed, such as an id, raises `UnknownWordError`.
        """
        if not isinstance(query, Blend):
            return self._blend(self._parts.look_up(query))
        if query.model is not self:
            raise UserError(f"{query!r} is a sum of another model's words")
        return query

    def _blend(self, plain: Sum, **changes: Any) -> Blend:
        return Blend(**vars(plain) | changes, model=self)

    def _blends(self, queries: Sequence[Query]) -> list[Blend]:
        refuse_one_text(queries)
        return [self[query] for query in queries]

    def tokens(self, text: str) -> list[str]:
        """Return a text's tokens, known or not, as the model's corpus would have them."""
        return self._parts.vocabulary.tokens(text)

    def sentence(self, text: str) -> Blend:
        """Read a text as the sum of its known and guessed words, in which rare ones count most."""
        require_one_text(text)
        return self._blend(self._parts.sentence(text))

    def parse(self, text: str) -> Blend:
        """Read a word, a sum such as `river + 0.5*bank` or a sentence, as the command line does."""
        return parse_query(self, text.strip())

    def infer(self, word: str, sentences: Iterable[str]) -> Blend:
        """Place a word that the model lacks, by its uses and its spelling. The model is unchanged.

        Args:
            word: One token.
            sentences: Some that use it. Ten are a good number.

        Returns:
            A sum of known words that stands in for it, wherever a word can stand.
        """
        require_one_text(word)
        rows, weights = self._parts.placer.place(word, listed_texts(sentences))
        stand_ins = frozenset(rows.tolist())
        return self._blend(self._parts.table.sum_of(rows, weights), stand_ins=stand_ins)

    # Similarity

    @property
    def _measure(self) -> WordVectors | WordTable:
        return self._parts.vectors if self._parts.has_cosine else self._parts.table

    def similarity(self, a: Query, b: Query) -> float:
        """Return how alike two words, senses or blends are.

        For potential fields and for vectors this is their `cosine`. Any other model gives its own
        measure: for planar FIRE, the paper's formula 3, which has no bounds.
        """
        return float(self._measure.cross([self[a]], [self[b]])[0, 0])

    def paired_similarity(self, a: Sequence[Query], b: Sequence[Query]) -> np.ndarray:
        """Return the `similarity` of a[i] and b[i], for two lists of n queries: [n]"""
        left, right = self._blends(a), self._blends(b)
        if len(a) != len(b):
            raise UserError(f"pairs need two lists of one length, not of {len(a)} and {len(b)}")
        return self._measure.paired(left, right)

    def cross_similarity(self, a: Sequence[Query], b: Sequence[Query]) -> np.ndarray:
        """Return the `similarity` of a[i] and b[j], for lists of n and of m queries: [n, m]"""
        return self._measure.cross(self._blends(a), self._blends(b))

    def neighbors(
        self, query: Query, count: int = 10, among: int | None = None, *, senses: bool | None = None
    ) -> list[tuple[str, float]]:
        """Return the words of highest `similarity` to a query, without the query's own.

        Args:
            query: A word, a sense or a blend.
            count: How many to return at most.
            among: How many of the most frequent words to search; `len(model)` searches all. The
                default passes over rare words, which reach high similarities by chance.
            senses: Give a sense's id in place of its word where that sense is the nearer. By
                default this is done if the query has a sense in it.

        Returns:
            (word, similarity), best first.
        """
        if among is not None and (not isinstance(among, Integral) or among < 0):
            raise UserError(
                f"among is how many of the most frequent words to search, not {among!r:.100}"
            )
        blend, vocabulary = self[query], self._parts.vocabulary
        if not self._parts.has_cosine:
            return self._parts.table.nearest(blend, count, among)
        cosines = self._parts.vectors.cosines([(blend, 1)], among or vocabulary.common_words)
        by_sense = any(term.sense is not None for term in blend.terms) if senses is None else senses
        if not (by_sense and isinstance(stored := self._parts.senses, StoredSenses)):
            return best_words(vocabulary, cosines, count, blend)
        cosines, indices = stored.nearest_senses(self.vector(blend), cosines)
        return [
            (
                word if (index := indices[vocabulary.row(word)]) < 0 else sense_id(word, index),
                cosine,
            )
            for word, cosine in best_words(vocabulary, cosines, count, blend)
        ]

    def odd_one_out(self, words: Sequence[str]) -> str:
        """Return the one of three words or more that is least like them all."""
        if len(words) < 3:
            raise UserError("an odd one out needs at least three words")
        similarities = self.cross_similarity(words, words)
        closeness = similarities.mean(1) - similarities.diagonal() / 2  # up to a constant
        return words[int(closeness.argmin())]

    # Vectors

    @property
    def vectors(self) -> np.ndarray:
        """The vector of each of the `words`: [words, D] float32"""
        return self._parts.vectors.values

    def vector(self, query: Query) -> np.ndarray:
        """Return a query's vector [D]. Its length is 1, less what a sentence's spelling takes."""
        return self._parts.vectors.embed([self[query]])[0, : self._parts.vectors.dim]

    def _word_or_text(self, query: Query) -> Blend:
        is_other = isinstance(query, str) and query not in self and not self._parts.split_id(query)
        if isinstance(query, str) and is_other and len(self.tokens(query)) > 1:
            return self.sentence(query)
        return self[query]

    def cosine(self, a: Query, b: Query) -> float:
        """Return how alike two words, senses, blends or texts are: from -1 to 1, and 1 for equals.

        Example:
            >>> model.cosine("A boat on the lake.", "river")
        """
        return float(
            self._parts.vectors.cross([self._word_or_text(a)], [self._word_or_text(b)])[0, 0]
        )

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Return the words of highest `cosine` to a sum of unit vectors, as gensim's method does.

        Args:
            positive, negative: A term, or a list of terms or of (term, weight). A term is a word, a
                sense, a blend or a vector [D].
            topn: How many to return at most. With None, the result is an array with the cosine of
                each of the model's `words`.
            restrict_vocab: How many of the most frequent words to search. The default passes over
                rare words, as `neighbors` does.

        Returns:
            (word, cosine), best first, without the words that were given.

        Example:
            >>> model.most_similar(positive=["king", "woman"], negative=["man"], topn=3)
        """
        terms = [
            (term if isinstance(term, np.ndarray) else self[term], weight)
            for term, weight in _weighted(positive, 1) + _weighted(negative, -1)
        ]
        if not terms:
            raise UserError("give at least one positive or negative word")
        vocabulary = self._parts.vocabulary
        usual = None if topn is None else vocabulary.common_words
        cosines = self._parts.vectors.cosines(
            terms, restrict_vocab + 1 if restrict_vocab else usual
        )
        given = [term for term, _ in terms if isinstance(term, Blend)]
        return cosines if topn is None else best_words(vocabulary, cosines, topn, *given)

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """Turn texts into rows for scikit-learn or FAISS. The product of two is their `cosine`.

        Args:
            texts: Any iterable of strings, such as a column. An empty cell is an empty text.

        Returns:
            [texts, D + 416] float32: the words' vectors, and a hash of their spellings. A row has
            length 1, or is zero if no word of the text is known or can be guessed.
        """
        return self._parts.vectors.encode(texts)

    def search(self, query: str, texts: Iterable[str], count: int = 10) -> list[Hit]:
        """Return the texts of highest `cosine` to a query, best first. Only those are kept.

        Args:
            query: A text with at least one known word. If it is one word, the texts that have
                that word come before all others.
            texts: Any iterable of strings. One with no known word is never found.
            count: How many to return at most.
        """
        return self._parts.vectors.search(query, texts, count)

    def to_gensim(self) -> Any:
        """Return gensim's `KeyedVectors`, with a copy of the vectors and counts, and no <unk>."""
        keyed = require("gensim.models", "baselines").KeyedVectors(self.vectors.shape[1])
        keyed.add_vectors(self.words[1:], self.vectors[1:])
        keyed.allocate_vecattrs(["count"], [np.int64])
        keyed.expandos["count"][:] = self.counts[1:]
        return keyed

    @cached_property
    def wv(self) -> Any:
        """gensim's view of the vectors, for code that was written for gensim."""
        return self.to_gensim()

    # Fields, and the paper's formulas

    def field(self, query: Query, points: ArrayLike) -> np.ndarray:
        """Return the field of a word or a blend at points [..., D]: [...]"""
        return self._parts.table.field(self[query], points)

    def measure(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Return the locations [n, D] and masses [n] of a query's points, K for each word."""
        return self._parts.table.measure(self[query])

    def overlap(self, a: Query, b: Query) -> float:
        """Return each query's field summed over the other's points: the paper's formula 3.

        It has no bounds, and is additive in both. For potential fields it is an inner product.
        """
        require_field(self._parts.family)
        return self._parts.table.similarity(self[a], self[b])

    def closeness(self, a: Query, b: Query) -> float:
        """Return the paper's formula 9, overlap(a, b) - (overlap(a, a) + overlap(b, b)) / 2.

        It is 0 for equals. A model with no field takes its own similarity in place of `overlap`.
        """
        own, left, right = self._parts.table.similarity, self[a], self[b]
        return own(left, right) - (own(left, left) + own(right, right)) / 2

    def sentence_similarity(self, a: str, b: str) -> float:
        """Return the `closeness` of two texts, as the paper does. To rank texts, use `cosine`."""
        return self.closeness(self.sentence(a), self.sentence(b))

    def to_torch(self, trainable: bool = True) -> "WordRows":
        """Return a copy of the `table` as a module like `nn.Embedding`, frozen or `trainable`."""
        from fire_dist.query.torch_module import WordRows  # other queries need no torch

        return WordRows(self.table, self._parts.vocabulary, self._parts.shape, trainable)

    # Senses

    def senses(self, query: Query) -> list[Sense]:
        """Return the senses of a word or a blend, heaviest first.

        A word's are those that were found in the corpus, by the default recipe or by
        `find_senses`. All others are the peaks of a potential field, or groups of neighbours.
        """
        name, blend = query.id if isinstance(query, Sense) else query, self[query]
        if isinstance(name, str) and name in self:
            row, index = self._parts.row_and_sense(name)
        elif len(blend.terms) == 1 and blend.weights[0] == 1 and not blend.guessed:
            row, index = blend.terms[0].row, blend.terms[0].sense
        else:
            return self._parts.senses.of_sum(blend)
        senses = self._parts.senses.of_word(row)
        return senses if index is None else [senses[index]]

    def count_senses(self, word: str) -> int:
        """Return `len(senses(word))`. A potential model answers at once."""
        return self._parts.senses.count(self._parts.vocabulary.row(word))

    def tag(self, word: str, sentences: Iterable[str]) -> np.ndarray:
        """Say which sense of a word each sentence uses.

        Args:
            word: The word in question.
            sentences: Of each, the word's first use is tagged. `tag_table` tags every use.

        Returns:
            Probabilities [sentences, senses], in the order of `senses(word)`. A sentence with no
            other known word gets the senses' weights, and one that lacks the word gets NaN.
        """
        refuse_one_text(sentences, "sentences")
        row = self._parts.vocabulary.row(word)
        return self._parts.senses.tag_word(row, listed_texts(sentences))

    def sense_in(self, word: str, sentence: str) -> Sense:
        """Return the likeliest sense in a sentence that has the word and another known one."""
        rows = self.sentence(sentence).rows
        if not isinstance(self._parts.senses, StoredSenses):  # only those go by guessed words
            rows = rows[rows > 0]
        is_the_word = rows == self._parts.vocabulary.row(word)
        if not is_the_word.any():
            raise UserError(f"the sentence lacks the word {word!r} (in that very form)")
        if is_the_word.all():
            raise UserError(f"the sentence has no known word but {word!r}, so it shows no sense")
        return self.senses(word)[self.tag(word, [sentence]).argmax()]

    def tag_texts(self, texts: Iterable[str], min_probability: float = 0) -> list[list[str]]:
        """Return each text's tokens, with a sense's id for each word that has several senses.

        A word stays as it is if none of its senses has `min_probability`.
        """
        refuse_one_text(texts, "texts")
        return self._parts.senses.tag_texts(listed_texts(texts), min_probability)

    def tag_table(
        self,
        texts: Any,
        words: str | Iterable[str] = (),
        *,
        text_field: str = "text",
        context: bool | None = None,
        min_probability: float = 0,
    ) -> pa.Table:
        """Tag every use of some words in new texts, as `fire-dist tag --out` does.

        Args:
            texts: A DataFrame, a Hugging Face dataset, or any iterable of texts or of dicts.
            words: Those to tag. By default, all that have several senses.
            text_field: The column that has the text.
            context: Include each use's sentence. By default it is, if `words` are given.
            min_probability: A use whose likeliest sense has less gets None for its `sense`.

        Returns:
            An Arrow table with the columns of `uses`. Its `record` is the text's position.

        Example:
            >>> model.tag_table(notes, ["ms", "hr"], text_field="note").to_pandas()
        """
        refuse_one_text(texts, "texts")
        rows = self._parts.vocabulary.rows([words] if isinstance(words, str) else words).tolist()
        with_context = bool(rows) if context is None else context
        return Tagger(self._parts.senses, rows, min_probability).table_of(
            texts, str(text_field), with_context
        )

    # Correcting senses. A model that was opened from its run writes each correction into the run.

    def name_sense(self, sense: str | Sense, name: str) -> list[Sense]:
        """Give a sense a name, which becomes its `label`. `word#name` then works as its id.

        This and the other corrections return the word's senses as they are afterwards.
        """
        require_one_text(name)
        return Corrections(self._parts).name(sense, name)

    def merge_senses(
        self, first: str | Sense, second: str | Sense, *more: str | Sense
    ) -> list[Sense]:
        """Make one of several senses of a word. Its probability is the sum of theirs."""
        return Corrections(self._parts).merge([first, second, *more])

    def split_sense(self, sense: str | Sense) -> list[Sense]:
        """Make two of a sense, by its uses in the corpus. The model must be a run's."""
        return Corrections(self._parts).split(sense)

    def drop_sense(self, sense: str | Sense) -> list[Sense]:
        """Delete a sense. Its uses go to the word's other senses."""
        return Corrections(self._parts).drop(sense)

    def teach(
        self, word: str, senses: Mapping[str, Iterable[Use]], *, keep: bool = False
    ) -> list[Sense]:
        """Replace a word's senses with your own. In a run, they spread to the word's other uses.

        Args:
            word: The word in question.
            senses: For each sense's name, sentences that use it. Five are a good number. A
                sentence's first use counts; to mark another, give (text before, text after).
            keep: Keep the word's senses. A sense's id or name then corrects that sense, and any
                other name adds one.

        Example:
            >>> model.teach("hr", {"hour": ["after 2 hr"], "heart rate": ["HR fell to 60 bpm"]})
        """
        corrections, row = Corrections(self._parts), self._parts.vocabulary.row(word)
        return corrections.amend(row, senses) if keep else corrections.teach({row: senses})

    def undo(self, word: str) -> list[Sense]:
        """Take back the last correction of a word's senses."""
        return Corrections(self._parts).undo(word)

    # The way back to the corpus

    def uses(
        self,
        word: str | Sense,
        where: Mapping[str, Any] | None = None,
        *,
        limit: int | None = None,
        sample: int | None = None,
        seed: int = 0,
    ) -> pa.Table:
        """Return a word's uses in the corpus, as they were written. The model must be a run's.

        Args:
            word: A word, or a sense or its id for the uses in which that sense is the likeliest.
            where: For some of the documents' columns, a value, a list or a `range` of values, or a
                function that takes a value and says whether to keep the document.
            limit: Return only so many, the first.
            sample: Return only so many, drawn at random.
            seed: Of that draw.

        Returns:
            An Arrow table, in the order of the corpus. `left`, `word` and `right` make up the
            sentence. Then come `sense`, `sense_label` and `probability`; the document's `file` and
            `record`, in whose text the word is `[start:end]`; and the document's own columns.

        Example:
            >>> model.uses("climate#2", {"year": range(1990, 2000)}, sample=50).to_pandas()
        """
        count = sample if limit is None else limit
        if (
            (limit is not None and sample is not None)
            or not isinstance(count or 0, Integral)
            or (count or 0) < 0
        ):
            raise UserError("give either limit or sample, as a number of uses")
        if not isinstance(seed, Integral) or seed < 0:
            raise UserError(f"a seed is a whole number from 0, not {seed!r}")
        row, sense = self._parts.row_and_sense(word)
        concordance = Concordance(self._parts.source, self._parts.senses, row)
        places = concordance.places(where or {}, sense, count, None if sample is None else seed)
        return concordance.table(places)
