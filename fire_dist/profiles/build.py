"""Building profiles: one pass counts all terms near all stems, and then each word is a task of its own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from fire_dist import cooccurrence, stored
from fire_dist.declare import only_set
from fire_dist.errors import UserError
from fire_dist.location import Location, PathLike
from fire_dist.lock import exclusive
from fire_dist.profiles import mathematics, terms
from fire_dist.profiles.model import KIND, Category, Profile, Profiles
from fire_dist.profiles.settings import ProfileSettings
from fire_dist.profiles.snippets import cache_snippets
from fire_dist.profiles.sources import Corpus, Source
from fire_dist.spread import Spread, in_process
from fire_dist.vocabulary import normalize

log = logging.getLogger(__name__)

_WORDS_A_TASK = 8


@dataclass(frozen=True)
class Neighborhood:
    """A word's terms, its own stem first, and what each one's profile says of the others."""

    count: int
    stems: list[str]
    forms: list[str]
    profiles: np.ndarray  # [terms, terms]: p_i(j)


def _count_part(forms: np.ndarray, window: int, read: Callable[[], tuple[np.ndarray, np.ndarray]]) -> csr_array:
    ids, ends = read()
    return cooccurrence.count_ahead(forms[ids], ends, forms.max() + 1, [1] * window)


class Counts:
    """How often each form stands near each stem."""

    def __init__(self, corpus: Corpus, settings: ProfileSettings, spread: Spread) -> None:
        self.settings = settings
        kept = np.flatnonzero([terms.is_term(word) for word in corpus.words])
        if not len(kept):
            raise UserError("the text has no terms: alphabetic words of three letters or more that are not stop words")
        self.forms, self.form_counts = [corpus.words[i] for i in kept], corpus.counts[kept].astype(np.float64)
        form_of_word = np.full(len(corpus.words), -1, np.int32)
        form_of_word[kept] = np.arange(len(kept))
        stems, self.stem_of_form = np.unique(terms.stems(self.forms), return_inverse=True)
        self.stems: list[str] = stems.tolist()
        self.index = {stem: i for i, stem in enumerate(self.stems)}
        self.stem_counts = np.bincount(self.stem_of_form, self.form_counts)
        self.spelling = {self.stem_of_form[i]: self.forms[i] for i in self.form_counts.argsort(kind="stable")}

        near = cooccurrence.both_ways(
            spread(partial(_count_part, form_of_word, settings.window), corpus.parts, "count")
        )
        merge = csr_array((np.ones(len(kept)), (self.stem_of_form, np.arange(len(kept)))))
        self.near = (merge @ (near + diags_array(self.form_counts))).tocsr()  # [stems, forms]; a match counts itself
        self._profiles: dict[int, dict[int, float]] = {}

    def profile(self, stem: int) -> dict[int, float]:
        """The DPW of a stem: its terms, heaviest first, with weights that sum to 1."""
        if stem not in self._profiles:
            row, settings = slice(*self.near.indptr[stem : stem + 2]), self.settings
            forms, counts = self.near.indices[row], self.near.data[row]
            order = np.lexsort((forms, -counts))[: np.count_nonzero(counts >= settings.min_term_count)]
            if len(order):
                expected = counts.sum() * self.form_counts[forms[order]] / self.form_counts.sum()
                order = order[mathematics.cut(counts[order], expected, settings.cutoff, settings.share)]
            stems, inverse = np.unique(self.stem_of_form[forms[order]], return_inverse=True)
            merged = np.bincount(inverse, counts[order])
            best = np.argsort(-merged, kind="stable")[: settings.max_terms]
            self._profiles[stem] = dict(zip(stems[best].tolist(), merged[best] / merged[best].sum(), strict=True))
        return self._profiles[stem]

    def neighborhood(self, stem_text: str) -> Neighborhood:
        stem = self.index.get(stem_text)
        if stem is None or not self.profile(stem):
            return Neighborhood(0, [], [], np.zeros((0, 0)))
        members = list(dict.fromkeys([stem, *self.profile(stem)]))
        rows = members[:1] if self.settings.variant == "dpw" else members
        profiles = np.array([[profile.get(j, 0) for j in members] for profile in map(self.profile, rows)], np.float32)
        names, forms = [self.stems[i] for i in members], [self.spelling[i] for i in members]
        return Neighborhood(int(self.stem_counts[stem]), names, forms, profiles)


def finish(settings: ProfileSettings, word: Neighborhood) -> Profile:
    """From a word's neighbourhood to its profile in the chosen variant."""
    if not word.stems:
        return Profile(0, [])
    matrix = word.profiles if settings.variant == "dpw" else mathematics.term_matrix(word.profiles)
    matrix = mathematics.latent(matrix, settings.reduction) if settings.variant.endswith("latent") else matrix
    weights = matrix[0]
    labels = mathematics.categories(matrix) if settings.variant.startswith("dpwc") else np.zeros(len(weights), int)
    heaviest_first = np.argsort(-weights, kind="stable")
    groups = [heaviest_first[labels[heaviest_first] == label] for label in np.unique(labels)]
    total = sum(weights[group].mean() for group in groups)
    found = [
        Category(
            float(weights[g].mean() / total),
            [word.stems[i] for i in g],
            [word.forms[i] for i in g],
            weights[g].tolist(),
        )
        for g in groups
    ]
    return Profile(word.count, sorted(found, key=lambda category: -category.affinity))


def _finish_all(settings: ProfileSettings, words: list[Neighborhood]) -> list[Profile]:
    return [finish(settings, word) for word in words]


def _new_profiles(source: Source, words: list[str], settings: ProfileSettings, spread: Spread) -> list[Profile]:
    stems = terms.stems(words)
    if source.engine:
        cache_snippets(source.folder, source.engine, words)
        if settings.variant != "dpw":  # each term needs a profile of its own, and so snippets of its own
            first = Counts(source.corpus(), settings, spread)
            cache_snippets(
                source.folder, source.engine, sorted({f for s in stems for f in first.neighborhood(s).forms})
            )
    counts, profiles = Counts(source.corpus(), settings, spread), []
    for start in range(0, len(stems), 1000):  # a thousand matrices at a time
        near = [counts.neighborhood(stem) for stem in stems[start : start + 1000]]
        groups = [near[i : i + _WORDS_A_TASK] for i in range(0, len(near), _WORDS_A_TASK)]
        profiles += list(chain.from_iterable(spread(partial(_finish_all, settings), groups, "profile")))
    return profiles


def settings_for(out: PathLike, given: Mapping[str, Any]) -> ProfileSettings:
    """What is not given follows the set that is already in `out`, so that adding words needs no flags."""
    folder = Location(out)
    before = stored.Stored.open(folder, KIND)["settings"] if stored.is_committed(folder) else {}
    return ProfileSettings.pick(before | only_set(given))


def build(
    source: Source, words: Sequence[str], settings: ProfileSettings, out: PathLike, spread: Spread = in_process
) -> Profiles:
    """Store the profiles of `words` in `out`. Those that are there already stay as they are."""
    folder, profiles = Location(out), Profiles({}, settings, source.identity)
    if not stored.is_committed(folder):
        stored.require_empty(folder, but=tuple(name for name in folder.names() if name.startswith("profiles-")))
    with exclusive(folder, remove_if_empty=True):
        if stored.is_committed(folder):
            profiles = Profiles.read(stored.Stored.open(folder, KIND))
            changes = settings.changes_from(profiles.settings.to_dict())
            if profiles.source != source.identity:
                changes.append("it was built from other text")
            if changes:
                raise UserError(f"{folder} holds other profiles ({'; '.join(changes)}): use a new --out")
        if missing := [word for word in dict.fromkeys(map(normalize, words)) if word not in profiles]:
            profiles.profiles |= dict(zip(missing, _new_profiles(source, missing, settings, spread), strict=True))
            if empty := [word for word in missing if not profiles[word].categories]:
                log.warning("the text says too little about %d words: %.200s", len(empty), " ".join(empty))
            profiles.save(folder)
    return profiles
