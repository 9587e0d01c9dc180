"""The words of a comparison, ranked by how far they moved, each with the kind of its change."""

from dataclasses import dataclass

import numpy as np

from fire_dist.change import peers
from fire_dist.change.comparison import Comparison
from fire_dist.change.frequency import MORE, Frequencies
from fire_dist.change.shares import most_moved, pooled
from fire_dist.query.sense import sense_id

_ABSENT, _PRESENT = 0.2, 0.1  # a sense is gained if it had a fifth of a share of a tenth, or less
_LARGE_STEP = 0.2  # in a sense's share


@dataclass(frozen=True)
class Change:
    """What happened to one word. The old side is all before its turn, or all the other groups.

    Attributes:
        word: The word, as the model spells it.
        score: How much further it moved than words like it. Words are ranked by this.
        distance: How far it moved: about 0 for the same surroundings, and 1 for unrelated ones.
        p_value: Low only if neither chance nor the usual move of words like it explains the score.
        is_significant: Whether `p_value` is at most 5%.
        old_count, new_count: How often it occurs on each side.
        sense: The id of the sense that grew or shrank most. Empty if the word has only one.
        old_share, new_share: That sense's share of the uses on each side.
        sense_label: That sense's name or label.
        low, high: The 95% interval of the score.
        kind: `sense gained`, `sense lost`, `senses shifted` or `drift` if it is significant, and
            else `more uses`, `fewer uses` or `stable`.
        turn: The first period of the new side, or the group that stands apart. For `more uses`
            and `fewer uses` it is where the frequency turned, and the counts and shares follow it.
    """

    word: str
    score: float
    distance: float
    p_value: float
    is_significant: bool
    old_count: int
    new_count: int
    sense: str
    old_share: float
    new_share: float
    sense_label: str
    low: float
    high: float
    kind: str
    turn: str


def _kind_of_meaning(old: np.ndarray, new: np.ndarray) -> tuple[str, int]:
    """Return what the shares [senses] of a word that moved show, and the sense that shows it."""
    is_gained = (new >= _PRESENT) & (old <= _ABSENT * new)
    is_lost = (old >= _PRESENT) & (new <= _ABSENT * old)
    if (is_gained | is_lost).any():
        # If one sense took another's place, the gain is the news.
        sense = int(np.argmax(abs(new - old) * (is_gained if is_gained.any() else is_lost)))
        return "sense gained" if is_gained.any() else "sense lost", sense
    kind = "senses shifted" if abs(new - old).max() >= _LARGE_STEP else "drift"
    return kind, most_moved(old, new)


def _kind_of_frequency(ratio: float) -> str:
    return "more uses" if ratio >= MORE else "fewer uses" if ratio <= 1 / MORE else "stable"


def ranked(comparison: Comparison, frequencies: Frequencies) -> tuple[list[Change], dict[int, int]]:
    """Return the changes, highest score first, and the contrast that each row's is told by."""
    rows, moves = list(comparison.moves), list(comparison.moves.values())
    words, periods = comparison.parts.vocabulary.words, comparison.periods
    is_number = np.array([not any(map(str.isalpha, words[row])) for row in rows])
    shares_of_tokens = comparison.sample.counts[:, rows].sum(0) / comparison.sample.sizes.sum()
    scores = peers.score(
        moves, shares_of_tokens, is_number, np.isin(rows, list(comparison.sense_shares))
    )
    changes, contrasts = [], {}
    for row, move, score, low, high, p_value in zip(
        rows, moves, *map(np.ndarray.tolist, scores), strict=True
    ):
        is_significant = p_value <= peers.ERROR_RATE
        kind = "drift" if is_significant else _kind_of_frequency(frequencies.ratios[row])
        contrasts[row] = int(frequencies.contrasts[row]) if kind.endswith("uses") else move.contrast
        is_new = periods.is_new[contrasts[row]]
        sense, label, shares = "", "", np.ones(2)
        if row in comparison.sense_shares:
            weights = comparison.weights(row) * np.stack([~is_new, is_new])
            both = pooled(comparison.sense_shares[row], weights)
            of_meaning, index = _kind_of_meaning(*both)
            kind = of_meaning if is_significant else kind
            sense, label = sense_id(words[row], index), comparison.senses.labels(row)[index]
            shares = both[:, index].round(3)
        counts = comparison.counts[:, row]
        change = Change(
            word=words[row],
            score=score,
            distance=move.distance,
            p_value=p_value,
            is_significant=is_significant,
            old_count=int(counts[~is_new].sum()),
            new_count=int(counts[is_new].sum()),
            sense=sense,
            old_share=float(shares[0]),
            new_share=float(shares[1]),
            sense_label=label,
            low=low,
            high=high,
            kind=kind,
            turn=periods.turn(contrasts[row]),
        )
        changes.append(change)
    return sorted(changes, key=lambda change: -change.score), contrasts
