"""Text and datasets of any size, with words by Zipf's law."""

from pathlib import Path

import numpy as np

from fire_dist.storage import arrow_files, stored
from fire_dist.storage.dataset import Dataset, shard_bytes, shard_name
from fire_dist.storage.location import Location
from fire_dist.text.tokenizer import PASSAGE_END, SENTENCE_END
from fire_dist.text.vocabulary import UNKNOWN, Vocabulary

WACKY_WORDS = 270_000
WACKY_KNEE = 24_000  # with which the rarest of them has about 100 uses in 3B tokens, as in WaCky
_SYLLABLES = ("ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru")
_NO_KNEE = 1e12
_SHARD_TOKENS = 2_000_000


def zipf_ids(
    random: np.random.Generator, count: int, words: int, knee: float = _NO_KNEE
) -> np.ndarray:
    """Draw `count` ids from 1 to words - 1, with probabilities near 1 / (rank + 2).

    Past the rank `knee` they fall with its square, as in a large corpus.
    """
    low, high = 3 / (1 + knee), (words + 2) / (words + knee)  # of (rank + 2) / (rank + knee)
    ratios = low * np.exp(random.random(count, np.float32) * np.float32(np.log(high / low)))
    return ((ratios * knee - 2) / (1 - ratios)).astype(np.int32).clip(1, words - 1)


def spelled(row: int, topics: int) -> str:
    """Return a word of letters alone. Those of one topic begin alike, as subwords need."""
    digits = f"{(row - 1) % topics:03d}{(row - 1) // topics}"
    return "".join(_SYLLABLES[int(digit)] for digit in digits)


def make_dataset(
    folder: Path, tokens: int, words: int, topics: int = 1, knee: float = _NO_KNEE
) -> Dataset:
    """Write a random dataset with sentences of 25 tokens, in passages of 20 sentences.

    Each passage keeps to one of some `topics`, whose words have the same row modulo their number.
    """
    out = Location(folder)
    shard_tokens = min(tokens, _SHARD_TOKENS)
    shards = tokens // shard_tokens
    ends = np.zeros(shard_tokens, np.uint8)
    ends[24::25] = SENTENCE_END
    ends[499::500] = PASSAGE_END

    random = np.random.default_rng(0)
    counts = np.zeros(words, np.int64)
    receipts = {}
    for name in map(shard_name, range(shards)):
        topic = np.arange(shard_tokens, dtype=np.int32) // 500 % topics
        ranks = zipf_ids(random, shard_tokens, (words - 1) // topics + 1, knee / topics)
        ids = topics * (ranks - 1) + topic + 1
        counts += np.bincount(ids, minlength=words)
        receipts[name] = stored.put(out / name, shard_bytes(ids, ends))
    vocabulary = Vocabulary([UNKNOWN, *(spelled(row, topics) for row in range(1, words))], counts)
    name = arrow_files.VOCABULARY
    receipts[name] = stored.put(out / name, arrow_files.vocabulary_bytes(vocabulary))
    stored.commit(
        out,
        "dataset",
        receipts,
        fingerprint=stored.digest(receipts),
        tokenizer={"kind": "whitespace"},
        shard_tokens=[shard_tokens] * shards,
    )
    return Dataset(out)


def make_text(file: Path, size: int) -> None:
    """Write one line of `size` bytes. Every 50th word is unique: four million in a gigabyte."""
    random = np.random.default_rng(0)
    common = np.array([f"w{row:x}" for row in range(100_000)], object)
    with file.open("w") as out:
        while (offset := out.tell()) < size:
            words = common[zipf_ids(random, 200_000, len(common))]
            words[::50] = [f"once{offset + i:x}" for i in range(len(words[::50]))]
            out.write(" ".join(words) + " ")
