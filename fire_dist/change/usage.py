"""How each corpus uses one word: the shares of its senses, its field, and examples."""

from dataclasses import dataclass

import numpy as np

from fire_dist.change.periods import Period
from fire_dist.induction.field_contexts import ContextSpace, probabilities
from fire_dist.query.parts import Parts
from fire_dist.query.stored_senses import StoredSenses

_WORDS = 15
_EXAMPLES = 3


@dataclass(frozen=True)
class Usage:
    """A word in one of the two corpora.

    Attributes:
        shares: Each sense's share of its uses in this corpus, by sense id.
        words: Its nearest neighbours in this corpus.
        examples: Sentences that set this corpus apart from the other.
        row: Its parameters, with each point's mass following its share of the uses there.
    """

    shares: dict[str, float]
    words: list[str]
    examples: list[str]
    row: np.ndarray


def most_moved(old_shares: np.ndarray, new_shares: np.ndarray) -> int:
    """Return the sense whose share changed most in square root, so 0 -> 40% beats 100% -> 60%."""
    return int(abs(np.sqrt(new_shares) - np.sqrt(old_shares)).argmax())


def _rows(model: Parts, space: ContextSpace, row: int, contexts: list[np.ndarray]) -> np.ndarray:
    """Return the word's parameters in each corpus [2, width]. Their mean is the model's row."""
    locations, masses = space.family.measure(model.table.rows[row])
    directions = space.of_measures(locations, np.diag(masses))
    weights = np.maximum(masses, 1e-12)
    shares = np.array([probabilities(some, directions, weights).mean(0) for some in contexts])
    shares += 1e-12
    return space.family.keep_points(model.table.rows[[row, row]], shares / shares.mean(0))


def _examples(period: Period, row: int, typicality: np.ndarray) -> list[str]:
    """Return distinct example sentences: readable ones first, by falling `typicality` [uses]."""
    places = period.uses[row]
    best = np.lexsort([-typicality, ~period.uses.is_good_example(places)])
    sentences = period.sentences(places[best[: 10 * _EXAMPLES]])
    return list(dict.fromkeys(sentences))[:_EXAMPLES]


def usages(model: Parts, space: ContextSpace, periods: list[Period], row: int) -> list[Usage]:
    """Return a word's `Usage` in the old corpus and in the new. Both must have the word."""
    contexts = [period.contexts(row) for period in periods]
    assert isinstance(model.senses, StoredSenses)
    all_tags = [period.tags(model.senses, row) for period in periods]
    shares = np.array([some.mean(0) for some in all_tags], np.float64)
    moved = most_moved(*shares)
    ids = [sense.id for sense in model.senses.of_word(row)]
    found = []
    for side, parameters in enumerate(_rows(model, space, row, contexts)):
        away = contexts[side].mean(0) - contexts[1 - side].mean(0)
        typicality = contexts[side] @ away
        if side == shares[:, moved].argmax():
            typicality += all_tags[side][:, moved]
        query = model.table.sum_of(row).with_parameters(parameters[None])
        usage = Usage(
            shares=dict(zip(ids, shares[side].tolist(), strict=True)),
            words=[word for word, _ in model.table.nearest(query, _WORDS)],
            examples=_examples(periods[side], row, typicality),
            row=parameters,
        )
        found.append(usage)
    return found
