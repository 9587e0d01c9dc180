"""The columns of the comparison's summary, each with what it means."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from eval.compare.entry import Entry, Key


class Score(NamedTuple):
    title: str
    key: Key
    meaning: str


class Cost(NamedTuple):
    title: str
    value: Callable[[Entry], float | None]
    format: str
    meaning: str
    is_less_better: bool = True

    def text(self, value: float) -> str:
        """Write a value. One under 1 gets two digits, so that it does not show as zero."""
        return f"{value:.2g}" if value < 1 else format(value, self.format)


_DPWC = "Pearson's r of the model's own similarity, on known pairs, as in DPWC's paper."
_HEADLINES = [
    Score(
        "mean of 12",
        ("mean", "words-12", "paper", "spearman"),
        "How well word similarities rank pairs as people do (Spearman), over FIRE's 12 sets.",
    ),
    Score("MEN", ("words", "men", "paper", "spearman"), "The same on one set of 3,000 pairs."),
    Score(
        "STS",
        ("mean", "sts-24", "paper", "pearson"),
        "How well sentence similarities follow people's (Pearson), over 24 sets.",
    ),
    Score(
        "WiC",
        ("wic", "dev", "paper", "accuracy"),
        "How often it tells whether two sentences use a word in one sense. Chance is 50.",
    ),
    Score(
        "senses",
        ("senses", "wordnet-542", "paper", "accuracy"),
        "How often it tells whether WordNet gives a word several senses. Chance is about 50.",
    ),
    Score(
        "analogies: meaning",
        ("analogies", "google-semantic", "strict", "accuracy"),
        "How often it completes an analogy such as Paris : France :: Rome : Italy.",
    ),
    Score(
        "analogies: grammar",
        ("analogies", "google-syntactic", "strict", "accuracy"),
        "The same for forms of words, such as walk : walked :: go : went.",
    ),
    Score(
        "Rare Words, all",
        ("spelling", "rw", "strict", "spearman_all"),
        "Spearman's correlation on all pairs of that set, with unknown words guessed if it can.",
    ),
    Score(
        "misspellings",
        ("spelling", "misspellings", "strict", "accuracy"),
        "How often a word with one slip has the right word among its ten nearest.",
    ),
    Score("MC-30", ("words", "en-mc-30", "strict", "pearson_raw"), f"30 everyday pairs: {_DPWC}"),
    Score(
        "IoT-30", ("words", "en-iot-30", "strict", "pearson_raw"), f"30 technical pairs: {_DPWC}"
    ),
]

PARAMETERS = Cost(
    "parameters",
    lambda entry: entry.parameters,
    ",.0f",
    "Numbers stored for each word; for profiles, terms.",
    is_less_better=False,
)
COSTS = [
    Cost(
        "budget",
        lambda entry: entry.budget,
        "g",
        "Its share of the full length of training. Empty where it has no such length.",
        is_less_better=False,
    ),
    Cost(
        "training s",
        lambda entry: entry.training_seconds,
        ",.0f",
        "Seconds of one core, without compiling. Empty if it was not trained here.",
    ),
    Cost(
        "query µs",
        lambda entry: entry.query_microseconds,
        ",.1f",
        "Microseconds for the similarity of two words, in a batch: the median of several timings.",
    ),
    Cost(
        "disk MB",
        lambda entry: entry.disk_bytes and entry.disk_bytes / 1e6,
        ",.1f",
        "The size of the stored model.",
    ),
]


def all_keys(entries: Sequence[Entry]) -> list[Key]:
    return list(dict.fromkeys(key for entry in entries for key in entry.by_key))


def scores(entries: Sequence[Entry]) -> list[Score]:
    """Return columns for the headline scores that any model has, and for the user's own pairs."""
    keys = all_keys(entries)
    columns = [column for column in _HEADLINES if column.key in keys]
    for task, dataset, protocol, metric in keys:
        if (task, protocol, metric) == ("pairs", "strict", "spearman"):
            meaning = "Your own pairs: Spearman's correlation, on those that the model knows."
            columns.append(Score(f"{dataset} (strict)", (task, dataset, protocol, metric), meaning))
        if (task, metric) == ("pairs", "spearman_all"):
            meaning = "The same on all your pairs, with unknown words guessed if it can."
            columns.append(Score(f"{dataset} (all)", (task, dataset, protocol, metric), meaning))
    return columns
