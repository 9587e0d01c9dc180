"""A toy language with known meanings, and short ways to train on it."""

import re
import time

import numpy as np

from eval.scorers import scorers_of
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings, Shape
from fire_dist.query.model import Model, parts_of
from fire_dist.storage import arrow_files, stored
from fire_dist.storage.dataset import Dataset, shard_bytes, shard_name
from fire_dist.storage.location import Location
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.run import Run
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training import senses
from fire_dist.training.job import Job
from fire_dist.training.loop import train
from fire_dist.training.plan import make_plan

TOPICS = {
    "money": [
        "money",
        "loan",
        "credit",
        "debt",
        "cash",
        "fund",
        "tax",
        "price",
        "coin",
        "wage",
        "bank",
    ],
    "river": [
        "river",
        "water",
        "stream",
        "shore",
        "boat",
        "fish",
        "flood",
        "lake",
        "reed",
        "mud",
        "bank",
    ],
    "music": [
        "music",
        "song",
        "guitar",
        "drum",
        "piano",
        "band",
        "tune",
        "choir",
        "flute",
        "opera",
    ],
    "food": ["food", "bread", "cheese", "soup", "rice", "apple", "honey", "salt", "cake", "stew"],
}
THREE_BANKS = TOPICS | {
    "music": [*TOPICS["music"], "bank", "120"],
    "food": [*TOPICS["food"], "120"],
}
MARKUP, MATHEMATICS = "<b>x</b><img/src=x/onerror=alert(1)>", r"$\frac$"
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
QUICK = {"triples": 200_000, "batch": 500, "subsample": 1, "learning_rate": 0.02, "holdout": 0.05}
VECTORS = {"model": "vectors", "learning_rate": 0.1}
POTENTIAL = {"field": "potential", "learning_rate": 0.1, "teacher_share": 0.5, "tuning_factor": 1}


def toy_text(lines=2000, seed=0, topics=TOPICS):
    """Each line keeps to one topic. `bank` is in two."""
    random, groups = np.random.default_rng(seed), list(topics.values())
    return "".join(
        " ".join(random.choice(groups[random.integers(len(groups))], 10)) + ".\n"
        for _ in range(lines)
    )


def _stems(seed):
    random = np.random.default_rng(seed)
    letters = [random.choice(list(some), 15) for some in ("bdfgklmnprstv", "aeiou") * 3]
    return ["".join(each) for each in zip(*letters, strict=True)]


# A language whose words are a stem and an ending, and whose stems keep to their topic.
STEMS = {topic: _stems(seed) for seed, topic in enumerate(TOPICS)}
INFLECTED = {
    topic: [
        *TOPICS[topic] * 4,
        *(stem + ending for stem in STEMS[topic] for ending in ("", "s", "ted", "ring", "ler")),
        f"sku{number}00",
        f"sku{number}01",
    ]
    for number, topic in enumerate(TOPICS)
}


def topic_of(neighbors):
    """The topic of all of some (word, similarity), or None if they have several."""
    words = {word for word, _ in neighbors}
    return next((topic for topic, group in INFLECTED.items() if words <= set(group)), None)


def toy_pairs():
    """Rows of (word, word, score): 1 within a topic and 0 across."""
    words = [(word, topic) for topic, group in TOPICS.items() for word in group[:4]]
    return [(a, b, int(s == t)) for i, (a, s) in enumerate(words) for b, t in words[:i]]


def separation(similarity):
    """The chance that a pair within a topic is more similar than a pair across topics."""
    scores = np.array([(similarity(a, b), same) for a, b, same in toy_pairs()])
    return (scores[scores[:, 1] == 1, 0][:, None] > scores[scores[:, 1] == 0, 0]).mean()


def make_job(dataset, folder, execution=None, **settings):
    job = Job(
        dataset,
        Run(folder),
        make_plan(dataset, Settings(**QUICK | settings)),
        Execution(**execution or {}),
    )
    job.begin()
    return job


def finish(job):
    """Train to the end, and find the senses."""
    train(job)
    senses.finish(job.run)
    return job.run


def flags(**settings):
    """For a quick `fire-dist train`."""
    values = QUICK | {"tasks": "heldout", "recipe": "planar"} | settings
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def stop_at(step):
    return lambda progress: progress.step >= step


def model_of(table, vocabulary, shape):
    return Model(Contents(table, vocabulary, shape.to_dict()))


def first_scorer(model):
    return scorers_of(model)[0]


def random_model(words, seed=0, **shape):
    shape = Shape(**shape)
    table = np.random.default_rng(seed).normal(0, 0.6, (len(words) + 1, shape.width))
    return model_of(table, Vocabulary(["<unk>", *words], [3, *range(len(words) + 4, 4, -1)]), shape)


def assert_same(a, b):
    assert (a.words, a.counts.tolist(), parts_of(a).shape) == (
        b.words,
        b.counts.tolist(),
        parts_of(b).shape,
    )
    assert np.array_equal(a.table, b.table)


def all_words(dataset):
    ids, _ = dataset.read(0, dataset.tokens, 1)
    return [dataset.vocabulary.words[i] for i in ids]


def write_dataset(folder, shards, vocabulary):
    """A dataset from (ids, ends) of each shard, with no text behind it."""
    folder = Location(folder)
    files = {shard_name(i): shard_bytes(*shard) for i, shard in enumerate(shards)}
    files["vocabulary.arrow"] = arrow_files.vocabulary_bytes(vocabulary)
    receipts = {name: stored.put(folder / name, data) for name, data in files.items()}
    facts = {
        "tokenizer": {"kind": "nltk"},
        "sentences": 0,
        "shard_tokens": [len(ids) for ids, _ in shards],
    }
    stored.commit(folder, "dataset", receipts, fingerprint=stored.digest(receipts), **facts)
    return Dataset(folder)


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def wait_for(condition, seconds=240, every=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(every)
    return result


def blocks(page, language):
    """The code of a page of the manual, in some languages."""
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(), re.DOTALL)
