"""Builds a set of profiles, or adds words to one: counts once, then profiles words in parallel."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fire_dist.config.declaration import only_set
from fire_dist.errors import UserError
from fire_dist.executor import Executor, in_process
from fire_dist.profiles import mathematics, terms
from fire_dist.profiles.counts import Counts, Neighborhood
from fire_dist.profiles.model import KIND, Category, Profile, Profiles
from fire_dist.profiles.settings import ProfileSettings
from fire_dist.profiles.snippets import cache_snippets
from fire_dist.profiles.sources import Source
from fire_dist.storage import owned, stored
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.lock import exclusive
from fire_dist.text.rules import normalize

log = logging.getLogger(__name__)

_WORDS_A_TASK = 8
_WORDS_AT_ONCE = 1000  # each holds a matrix


def finish(settings: ProfileSettings, word: Neighborhood) -> Profile:
    """Turn a word's neighbourhood into its profile, in the chosen variant."""
    if not word.stems:
        return Profile(0, [])
    matrix = mathematics.term_matrix(word.profiles) if settings.relates_terms else word.profiles
    if settings.steps.smooths:
        matrix = mathematics.latent(matrix, settings.reduction)
    weights = matrix[0]
    labels = mathematics.categories(matrix) if settings.steps.groups else np.zeros(len(weights))
    heaviest_first = np.argsort(-weights, kind="stable")
    groups = [heaviest_first[labels[heaviest_first] == label] for label in np.unique(labels)]
    total = sum(weights[group].mean() for group in groups)
    categories = [
        Category(
            affinity=float(weights[group].mean() / total),
            stems=[word.stems[term] for term in group],
            forms=[word.forms[term] for term in group],
            weights=weights[group].tolist(),
        )
        for group in groups
    ]
    return Profile(word.count, sorted(categories, key=lambda category: -category.affinity))


def _finish_all(settings: ProfileSettings, words: list[Neighborhood]) -> list[Profile]:
    return [finish(settings, word) for word in words]


def _fetch_snippets(
    source: Source, words: list[str], settings: ProfileSettings, executor: Executor
) -> None:
    if not source.search_engine:
        return
    cache_snippets(source.folder, source.search_engine, words)
    if settings.relates_terms:  # a term's own profile needs snippets of its own
        counts = Counts(source.corpus(), settings, executor)
        forms = {form for stem in terms.stems(words) for form in counts.neighborhood(stem).forms}
        cache_snippets(source.folder, source.search_engine, sorted(forms))


def _new_profiles(
    source: Source, words: list[str], settings: ProfileSettings, executor: Executor
) -> dict[str, Profile]:
    _fetch_snippets(source, words, settings, executor)
    counts = Counts(source.corpus(), settings, executor)
    stems = terms.stems(words)
    profiles = []
    for start in range(0, len(stems), _WORDS_AT_ONCE):
        near = [counts.neighborhood(stem) for stem in stems[start : start + _WORDS_AT_ONCE]]
        tasks = [near[i : i + _WORDS_A_TASK] for i in range(0, len(near), _WORDS_A_TASK)]
        for finished in executor(partial(_finish_all, settings), tasks, "profile"):
            profiles += finished
    return dict(zip(words, profiles, strict=True))


def _profiles_so_far(folder: Location, source: Source, settings: ProfileSettings) -> Profiles:
    if not stored.is_committed(folder):
        return Profiles({}, settings, source.identity)
    profiles = Profiles.read(stored.Stored.open(folder, KIND))
    changes = stored.changes(profiles.settings.to_dict(), settings.to_dict())
    if profiles.source != source.identity:
        changes.append("it was built from other text")
    if changes:
        raise UserError(f"{folder} holds other profiles ({'; '.join(changes)}): use a new --out")
    return profiles


def settings_for(out: PathLike, given: Mapping[str, Any]) -> ProfileSettings:
    """Return the given settings, filled in from the set in `out`: adding words needs no flags."""
    folder = Location(out)
    before = stored.Stored.open(folder, KIND)["settings"] if stored.is_committed(folder) else {}
    return ProfileSettings.pick(before | only_set(given))


def build(
    source: Source,
    words: Sequence[str],
    settings: ProfileSettings,
    out: PathLike,
    executor: Executor = in_process,
) -> Profiles:
    """Add the words' profiles to the set in the folder `out`, and return the whole set.

    Words may be in any letter case, and those that `out` already holds stay as they are. The
    settings must match those of an existing set. The executor runs the counting and the profiling.
    """
    folder = Location(out)
    if not stored.is_committed(folder):
        stored.require_empty(folder, but=tuple(owned.listed(folder)))
    with exclusive(folder) as folder:
        profiles = _profiles_so_far(folder, source, settings)
        missing = [word for word in dict.fromkeys(map(normalize, words)) if word not in profiles]
        if missing:
            profiles.profiles |= _new_profiles(source, missing, settings, executor)
            if empty := [word for word in missing if not profiles[word].categories]:
                log.warning(
                    "the text says too little about %d words: %.200s", len(empty), " ".join(empty)
                )
            profiles.save(folder)
    return profiles
