"""How each corpus uses one word: the shares of its senses, its field, and examples."""

from dataclasses import dataclass

import numpy as np

from fire_dist.change.periods import Period
from fire_dist.induction.contexts import ContextSpace, probabilities, probabilities_of_senses
from fire_dist.query.parts import Parts

_WORDS = 15
_EXAMPLES = 3


@dataclass(frozen=True)
class Usage:
    """A word in one of the two corpora.

    Attributes:
        shares: Of its uses there, by the id of each sense.
        words: The nearest to its field there.
        examples: Sentences that set this corpus apart from the other.
        row: Its parameters, with each point's mass following its share of the uses there.
    """

    shares: dict[str, float]
    words: list[str]
    examples: list[str]
    row: np.ndarray


def most_moved(old_shares: np.ndarray, new_shares: np.ndarray) -> int:
    """By the shares' roots, so that of 0 -> 40% and 100% -> 60% it is the former."""
    return int(abs(np.sqrt(new_shares) - np.sqrt(old_shares)).argmax())


def _rows(model: Parts, space: ContextSpace, row: int, contexts: list[np.ndarray]) -> np.ndarray:
    """The word's parameters in each corpus [2, width]. Their mean is the model's."""
    locations, masses = space.family.measure(model.table.rows[row])
    directions = space.of_measures(locations, np.diag(masses))
    weights = np.maximum(masses, 1e-12)
    shares = np.array([probabilities(some, directions, weights).mean(0) for some in contexts])
    shares += 1e-12
    return space.family.only_points(model.table.rows[[row, row]], shares / shares.mean(0))


def _examples(model: Parts, period: Period, row: int, fitness: np.ndarray) -> list[str]:
    """Distinct sentences, from the uses of the highest `fitness` [uses] that read well."""
    places = period.uses[row]
    best = np.lexsort([-fitness, ~period.uses.reads_well(places)])
    sentences = period.uses.examples(places[best], model.vocabulary.words).to_pylist()
    return list(dict.fromkeys(sentences))[:_EXAMPLES]


def usages(model: Parts, space: ContextSpace, periods: list[Period], row: int) -> list[Usage]:
    """Of a word that both corpora have: in the old one, and in the new."""
    contexts = [period.contexts(row) for period in periods]
    assert model.contents.senses
    all_tags = [probabilities_of_senses(some, model.contents.senses[row]) for some in contexts]
    shares = np.array([some.mean(0) for some in all_tags], np.float64)
    moved = most_moved(*shares)
    ids = [sense.id for sense in model.senses.of_word(row)]
    found = []
    for side, parameters in enumerate(_rows(model, space, row, contexts)):
        away = contexts[side].mean(0) - contexts[1 - side].mean(0)
        fitness = contexts[side] @ away
        if side == shares[:, moved].argmax():
            fitness += all_tags[side][:, moved]
        nearest = model.table.nearest(
            model.table.sum_of(row).with_parameters(parameters[None]), _WORDS
        )
        usage = Usage(
            shares=dict(zip(ids, shares[side].tolist(), strict=True)),
            words=[word for word, _ in nearest],
            examples=_examples(model, periods[side], row, fitness),
            row=parameters,
        )
        found.append(usage)
    return found
