"""One pass counts all terms near all stems. A word's DPW and its neighbourhood follow from that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, diags_array

from fire_dist.errors import UserError
from fire_dist.executor import Executor
from fire_dist.profiles import mathematics, terms
from fire_dist.profiles.settings import ProfileSettings
from fire_dist.profiles.sources import Corpus
from fire_dist.text import cooccurrence


@dataclass(frozen=True)
class Neighborhood:
    """A word's terms, its own stem first, and each term's weight in the others' profiles."""

    count: int
    stems: list[str]
    forms: list[str]
    profiles: np.ndarray  # [terms, terms]: p_i(j); for a plain DPW, the first row alone


def _count_part(
    form_of_word: np.ndarray, window: int, read: Callable[[], tuple[np.ndarray, np.ndarray]]
) -> csr_array:
    ids, ends = read()
    return cooccurrence.count_ahead(form_of_word[ids], ends, form_of_word.max() + 1, [1] * window)


class Counts:
    """How often each form stands near each stem. A form is a term as it is spelled."""

    def __init__(self, corpus: Corpus, settings: ProfileSettings, executor: Executor) -> None:
        self.settings = settings
        kept = np.flatnonzero([terms.is_term(word) for word in corpus.words])
        if not len(kept):
            raise UserError(
                "the text has no terms: alphabetic words of three letters or more that are not "
                "stop words"
            )
        forms = [corpus.words[word] for word in kept]
        form_numbers = np.arange(len(forms))
        self.form_counts = corpus.counts[kept].astype(np.float64)
        form_of_word = np.full(len(corpus.words), -1, np.int32)
        form_of_word[kept] = form_numbers

        stems, self.stem_of_form = np.unique(terms.stems(forms), return_inverse=True)
        self.stems: list[str] = stems.tolist()
        self.stem_numbers = {stem: number for number, stem in enumerate(self.stems)}
        self.stem_counts = np.bincount(self.stem_of_form, self.form_counts)
        rarest_first = self.form_counts.argsort(kind="stable")
        self.commonest_form = {self.stem_of_form[form]: forms[form] for form in rarest_first}

        count_part = partial(_count_part, form_of_word, settings.window)
        near_forms = cooccurrence.both_ways(executor(count_part, corpus.parts, "count"))
        near_forms += diags_array(self.form_counts)  # a match counts itself
        by_stem = csr_array((np.ones(len(forms)), (self.stem_of_form, form_numbers)))
        self.near = (by_stem @ near_forms).tocsr()  # [stems, forms]
        self._profiles: dict[int, dict[int, float]] = {}

    def _kept_forms(self, stem: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the forms near a stem that pass the cut-offs, and their counts, highest first."""
        settings = self.settings
        row = slice(self.near.indptr[stem], self.near.indptr[stem + 1])
        forms, counts = self.near.indices[row], self.near.data[row]
        frequent = np.count_nonzero(counts >= settings.min_term_count)
        order = np.lexsort((forms, -counts))[:frequent]
        if len(order):
            expected = counts.sum() * self.form_counts[forms[order]] / self.form_counts.sum()
            order = order[mathematics.cut(counts[order], expected, settings.cutoff, settings.share)]
        return forms[order], counts[order]

    def profile(self, stem: int) -> dict[int, float]:
        """Return a stem's DPW: its terms' stems, heaviest first, with weights that sum to 1."""
        if stem not in self._profiles:
            forms, counts = self._kept_forms(stem)
            stems, stem_of_form = np.unique(self.stem_of_form[forms], return_inverse=True)
            merged = np.bincount(stem_of_form, counts)
            best = np.argsort(-merged, kind="stable")[: self.settings.max_terms]
            weights = merged[best] / merged[best].sum()
            self._profiles[stem] = dict(zip(stems[best].tolist(), weights, strict=True))
        return self._profiles[stem]

    def neighborhood(self, stem_text: str) -> Neighborhood:
        """Return a stem's neighbourhood, which is empty if the text says too little about it."""
        stem = self.stem_numbers.get(stem_text)
        if stem is None or not self.profile(stem):
            return Neighborhood(0, [], [], np.zeros((0, 0)))
        members = list(dict.fromkeys([stem, *self.profile(stem)]))
        profiled = members if self.settings.relates_terms else [stem]
        weights = [[profile.get(j, 0) for j in members] for profile in map(self.profile, profiled)]
        return Neighborhood(
            count=int(self.stem_counts[stem]),
            stems=[self.stems[member] for member in members],
            forms=[self.commonest_form[member] for member in members],
            profiles=np.array(weights, np.float32),
        )
