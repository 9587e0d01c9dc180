"""Text and datasets of any size, with words by Zipf's law."""

from pathlib import Path

import numpy as np

from fire_dist import dataset, stored, vocabulary
from fire_dist.location import Location
from fire_dist.tokenizer import PASSAGE_END, SENTENCE_END

_SHARD_TOKENS = 2_000_000


def zipf_ids(random: np.random.Generator, count: int, words: int) -> np.ndarray:
    """From 1 to words - 1, with chances near 1 / (rank + 2)."""
    ranks = 3 * np.exp(random.random(count, np.float32) * np.float32(np.log((words + 2) / 3))) - 2
    return ranks.astype(np.int32).clip(1, words - 1)


def make_dataset(folder: Path, tokens: int, words: int) -> dataset.Dataset:
    """Sentences of 25 tokens, in passages of 20 sentences."""
    out, random, counts = Location(folder), np.random.default_rng(0), np.zeros(words, np.int64)
    ends, receipts, shards = np.zeros(_SHARD_TOKENS, np.uint8), {}, tokens // _SHARD_TOKENS
    ends[24::25], ends[499::500] = SENTENCE_END, PASSAGE_END
    for name in map(dataset.shard_name, range(shards)):
        ids = zipf_ids(random, _SHARD_TOKENS, words)
        counts += np.bincount(ids, minlength=words)
        receipts[name] = stored.put(out / name, dataset.shard_bytes(ids, ends))
    names = vocabulary.Vocabulary([vocabulary.UNKNOWN, *(f"w{row}" for row in range(1, words))], counts)
    receipts[vocabulary.FILE] = stored.put(out / vocabulary.FILE, names.to_bytes())
    facts = {"tokenizer": {"kind": "whitespace"}, "shard_tokens": [_SHARD_TOKENS] * shards}
    stored.commit(out, "dataset", receipts, fingerprint=stored.digest(receipts), **facts)
    return dataset.Dataset(out)


def make_text(file: Path, size: int) -> None:
    """One line. Every 50th word occurs only once in the whole file, so a gigabyte has four million such words."""
    random, common = np.random.default_rng(0), np.array([f"w{row:x}" for row in range(100_000)], object)
    with file.open("w") as out:
        while (offset := out.tell()) < size:
            words = common[zipf_ids(random, 200_000, len(common))]
            words[::50] = [f"once{offset + i:x}" for i in range(len(words[::50]))]
            out.write(" ".join(words) + " ")
