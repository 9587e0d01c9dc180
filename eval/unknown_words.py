"""Tasks with words that the model lacks: misspelt ones, and pairs of which none is left out."""

import numpy as np

from eval.pair_files import Pairs
from eval.protocols import Comparison
from eval.results import Result, Subject
from eval.scorers import Scorer, VectorScorer
from eval.statistics import mean, spearman
from fire_dist import arrays
from fire_dist.text.vocabulary import Vocabulary

MISSPELT_WORDS, NEAREST = 2000, 10
_SHORTEST = 5  # letters of a word that is misspelt
_AT_ONCE = 250


def all_pairs(scorer: Scorer, task: str, pairs: Pairs, bootstrap: bool = True) -> Result:
    """Correlate on every pair of words, under `strict`. Unknown words are guessed.

    A pair that still has no score gets the median of the others.
    """
    comparison = Comparison(scorer.guessing(), pairs)
    scores, is_covered = comparison.scores("strict"), comparison.covered
    scores = np.where(is_covered, scores, np.median(scores[is_covered]) if is_covered.any() else 0)
    subject = Subject(task, pairs.name, "strict", len(pairs), int(is_covered.sum()))
    return subject.measure("spearman_all", spearman, scores, pairs.gold, bootstrap=bootstrap)


def _with_a_slip(word: str, letters: str, random: np.random.Generator) -> str:
    """Drop, add or change one letter, or swap two."""
    at, letter = random.integers(len(word)), letters[int(random.integers(len(letters)))]
    head, tail = word[:at], word[at:]
    tails = tail[1:], letter + tail, letter + tail[1:], tail[1::-1] + tail[2:]
    return head + tails[random.integers(len(tails))]


def misspelt(vocabulary: Vocabulary) -> dict[str, int]:
    """Return misspellings of some common words, none of them a word, with those words' rows."""
    common = enumerate(vocabulary.words[: vocabulary.common_words])
    words = [(row, word) for row, word in common if word.isalpha() and len(word) >= _SHORTEST]
    letters, random = "".join(word for _, word in words), np.random.default_rng(0)
    chosen = (words[index] for index in random.permutation(len(words))[:MISSPELT_WORDS])
    slips = {_with_a_slip(word, letters, random): row for row, word in chosen}
    return {slip: row for slip, row in slips.items() if slip not in vocabulary}


def misspellings(scorer: Scorer) -> list[Result]:
    """Score how often a misspelt word has the right one among its neighbours."""
    if not isinstance(scorer, VectorScorer):
        return []
    vectors, slips = scorer.model.vectors, misspelt(scorer.vocabulary)
    guesses, rows = vectors.guess(list(slips)), np.array(list(slips.values()), int)
    candidates, is_guessed = vectors.units[1 : scorer.vocabulary.common_words], guesses.any(1)
    ranks = []
    for some in arrays.blocks(np.arange(len(rows)), _AT_ONCE):
        cosines = guesses[some] @ candidates.T
        ranks.append((cosines > np.take_along_axis(cosines, rows[some, None] - 1, 1)).sum(1))
    subject = Subject("spelling", "misspellings", "strict", len(rows), int(is_guessed.sum()))
    return [subject.measure("accuracy", mean, is_guessed & (np.concatenate(ranks) < NEAREST))]
