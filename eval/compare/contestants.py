"""The kinds of model that `compare` knows. Every family that our loop trains is among them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eval.baselines import context_mover, fasttext_cpp, gensim_models, glove, transformer_training
from eval.baselines.training import Training
from eval.baselines.transformer import TransformerScorer
from eval.compare.contestant import LENGTH, SHARED_SETTINGS, TEACHER_SETTINGS, Contestant
from eval.pair_files import Pairs
from eval.scorers import SENSE_POINTS, Scorer
from eval.suite import Benchmark
from fire_dist.config.settings import Execution
from fire_dist.encoder import Encoder
from fire_dist.errors import UserError, suggestion
from fire_dist.families.base import Distilled, HasVectors, MarginTrained, Trainable
from fire_dist.families.settings import Budget, Settings
from fire_dist.families.table import FAMILIES, family_class, split_name
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.loading import load
from fire_dist.profiles.build import build
from fire_dist.profiles.model import KIND as PROFILE_SET
from fire_dist.profiles.model import Profiles
from fire_dist.profiles.settings import VARIANTS, ProfileSettings
from fire_dist.profiles.sources import Source
from fire_dist.storage import owned
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from fire_dist.storage.stored import Stored
from fire_dist.training import loop, senses
from fire_dist.training.job import Job
from fire_dist.training.plan import make_plan

_BASIC_SETTINGS = frozenset({"parameters", "dimensions", "holdout", "seed"})
_PROFILED_PAIRS = 100  # a profile takes a good part of a second, so only sets this small are used
_PUBLISHED = "vectors"
_LOSSES = "losses.json"
_GENSIM_TRAINERS = {"word2vec": gensim_models.word2vec, "fasttext": gensim_models.fasttext}
_GENSIM = ("gensim.models",)
DEFAULT_EPOCHS = 5  # of gensim and of fastText
_BERT, _ROBERTA = "google-bert/bert-base-uncased", "FacebookAI/roberta-base"


def _own_families() -> dict[str, str]:
    """Map each kind that our loop trains to its name in `FAMILIES`.

    A model's first family has the kind MODEL. A later one has both MODEL-FIELD and FIELD.
    """
    kinds: dict[str, str] = {}
    for name in FAMILIES:
        if issubclass(family_class(**split_name(name)), Trainable):
            model = split_name(name)["model"]
            if model in kinds:
                kinds |= {name.replace("/", "-"): name, split_name(name)["field"]: name}
            else:
                kinds[model] = name
    return kinds


_OWN_FAMILIES = _own_families()


class OwnFamily(Contestant):
    """One of our own families. All of them train on the same triples."""

    libraries = ("sklearn.decomposition", "sklearn.manifold")

    @property
    def _name(self) -> dict[str, str]:
        return split_name(_OWN_FAMILIES[self.kind])

    @property
    def sweepable_settings(self) -> frozenset[str]:
        family = family_class(**self._name)
        names = frozenset({*Settings.names(), "parameters"})
        names |= {"dimensions"} if issubclass(family, Distilled | HasVectors) else set()
        if not issubclass(family, Distilled):
            names -= TEACHER_SETTINGS
        return names if issubclass(family, MarginTrained) else names - {"margin"}

    @property
    def _own_settings(self) -> dict[str, Any]:
        own = dict(sorted(self.conditions.swept.items()))
        if self.conditions.dimensions and "dimensions" in self.sweepable_settings:
            own["dimensions"] = self.conditions.dimensions
        return {name: own[name] for name in own if name not in SHARED_SETTINGS | {"parameters"}}

    @property
    def size(self) -> int:
        return self.conditions.parameters

    @property
    def settings(self) -> Settings:
        """Its settings. A swept size overrides the flags, but not swept `parameters`."""
        sized = Budget.applied(self._name | {"parameters": self.conditions.parameters})
        if "dimensions" in self.sweepable_settings:
            sized |= Budget.applied(self._name | {"dimensions": self.conditions.dimensions})
        return Settings.pick(sized | Budget.applied(self._name | self.conditions.swept))

    def own_inputs(self) -> list[Any]:
        inputs = [self._own_settings] if self._own_settings else []
        if isinstance(self.settings.family, Distilled):  # their defaults differ between releases
            inputs.append({name: getattr(self.settings, name) for name in TEACHER_SETTINGS})
        return inputs

    @property
    def model_folder(self) -> Location:
        return Run(self.folder).model

    def train(self) -> None:
        shared = {key: getattr(self.training.settings, key) for key in SHARED_SETTINGS}
        settings = replace(self.settings, **shared)
        dataset, run = self.conditions.dataset, Run(self.folder)
        job = Job(dataset, run, make_plan(dataset, settings), Execution(checkpoint_seconds=1e9))
        job.begin()
        use_threads(1)
        loop.train(job)
        senses.finish(run)
        run.remove_all_but_the_model()

    def discard(self) -> None:
        Run(self.folder).remove_all_but_the_model()
        owned.remove(self.model_folder)


class TrainedElsewhere(Contestant):
    """Any model that `fire_dist.load` opens."""

    takes_argument = "always"
    is_trained_here = has_a_length = False

    @property
    def model_folder(self) -> Location:
        run = Run(self.argument)
        return run.model if run.is_finished else run.folder

    def train(self) -> None:
        load(self.argument)  # refuses a wrong folder

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return load(self.model_folder).info()

    def had_other_text(self) -> bool:
        trained_on = self._facts.get("fingerprint", self._facts.get("source"))
        return trained_on != self.conditions.dataset.fingerprint

    def notes(self) -> list[str]:
        other_text = "other text, or text that it does not name"
        text = other_text if self.had_other_text() else "this corpus"
        length = f", for {self._facts['triples']:,} triples" if self._facts.get("triples") else ""
        note = f"it was trained elsewhere with its own settings, on {text}{length}"
        return [note, *super().notes()]


class Gensim(Contestant):
    """gensim's Word2Vec or fastText, as a skip-gram with our settings."""

    takes_argument = "maybe"
    takes = SHARED_SETTINGS | _BASIC_SETTINGS
    libraries = _GENSIM

    def train(self) -> None:
        _GENSIM_TRAINERS[self.kind](self.training, self.argument).save(self.folder)


class FastText(Contestant):
    """fastText's own skip-gram, with our settings."""

    takes = (SHARED_SETTINGS | _BASIC_SETTINGS) - {"noise_power"}

    def train(self) -> None:
        fasttext_cpp.train(self.training).save(self.folder)


class _WithDefaults(Contestant):
    """A model with its library's own window, negatives, subsampling and epochs, at our size."""

    takes = _BASIC_SETTINGS
    libraries = _GENSIM

    @property
    def training(self) -> Training:
        return replace(super().training, epochs=self.budget * DEFAULT_EPOCHS)

    def notes(self) -> list[str]:
        return [f"its full length is its library's own, {DEFAULT_EPOCHS} epochs"]


class GensimDefaults(_WithDefaults):
    """gensim's Word2Vec or fastText as it comes, which is CBOW."""

    def train(self) -> None:
        trainer = _GENSIM_TRAINERS[self.kind.removesuffix("-defaults")]
        trainer(self.training, sampling={}).save(self.folder)


class SkipGramDefaults(_WithDefaults):
    def train(self) -> None:
        gensim_models.word2vec(self.training, sampling={"sg": 1}).save(self.folder)


class FastTextDefaults(_WithDefaults):
    def train(self) -> None:
        fasttext_cpp.train(self.training, has_defaults=True).save(self.folder)


class Lsi(Contestant):
    has_a_length = False
    takes = _BASIC_SETTINGS
    libraries = _GENSIM

    def train(self) -> None:
        gensim_models.lsi(self.training).save(self.folder)


class _CountBased(Contestant):
    """A model of co-occurrence counts. It uses GloVe's window, unless `window` is swept."""

    takes = LENGTH | _BASIC_SETTINGS | {"window"}

    @property
    def window(self) -> int:
        return self.conditions.swept.get("window", glove.WINDOW)

    def own_inputs(self) -> list[Any]:
        return [[self.window, glove.X_MAX]]


class Glove(_CountBased):
    takes_argument = "maybe"

    def train(self) -> None:
        glove.glove(self.training, self.argument, self.window).save(self.folder)


class ContextMover(_CountBased):
    def own_inputs(self) -> list[Any]:
        weighting = [context_mover.SMOOTHING, context_mover.SHIFT, context_mover.COLUMN_POWER]
        return [*super().own_inputs(), weighting]

    def train(self) -> None:
        context_mover.train(self.training, self.folder, self.window)

    def scorers(self) -> list[Scorer]:
        vocabulary = self.conditions.dataset.vocabulary
        return [context_mover.MoverScorer(context_mover.read(self.folder), vocabulary)]

    def parameters(self) -> float:
        return len(context_mover.read(self.folder).centres)


class PublishedVectors(Contestant):
    takes_argument = "always"
    is_trained_here = has_a_length = False

    def train(self) -> None:
        self.training.pretrained(self.argument).save(self.folder)


class Profiled(Contestant):
    """A variant of DPW or DPWC, built for the words of its benchmarks."""

    has_a_length = False

    @property
    def sweepable_settings(self) -> frozenset[str]:
        names = frozenset(ProfileSettings.names())
        return names if VARIANTS[self.kind].smooths else names - {"reduction"}

    @property
    def settings(self) -> ProfileSettings:
        return ProfileSettings.pick(self.conditions.swept)

    def own_inputs(self) -> list[Any]:
        names = [benchmark.name for benchmark in self.benchmarks()]
        return [[*self.conditions.words, self.settings.to_dict(), *names]]

    def benchmarks(self) -> list[Benchmark]:
        def fits(benchmark: Benchmark) -> bool:
            if not benchmark.pairs or benchmark.pairs.are_sentences:
                return False
            return benchmark.task == "pairs" or len(benchmark.pairs) <= _PROFILED_PAIRS

        return list(filter(fits, self.conditions.benchmarks))

    def train(self) -> None:
        dataset = self.conditions.dataset
        pair_sets = _pairs_of(self.benchmarks())
        words = [word for pairs in pair_sets for word in pairs.left + pairs.right]
        if not words:
            raise UserError(
                "profiles are built for the words of small word benchmarks or of --pairs, and "
                "there are none"
            )
        words += [word for word in self.conditions.words if word in dataset.vocabulary]
        build(Source(dataset.folder), words, replace(self.settings, variant=self.kind), self.folder)

    def parameters(self) -> float:
        """Return the mean number of terms in a profile."""
        profiles = Profiles.read(Stored.open(self.folder, PROFILE_SET)).profiles.values()
        terms = [sum(len(c.weights) for c in profile.categories) for profile in profiles]
        return round(float(np.mean(terms)))


def _pairs_of(benchmarks: list[Benchmark]) -> list[Pairs]:
    return [benchmark.pairs for benchmark in benchmarks if benchmark.pairs]


class _Transformer(Contestant):
    libraries = ("transformers.models.roberta.modeling_roberta",)

    @property
    def pretrained(self) -> str:
        """The name or folder of the published network that it starts from."""
        return self.argument or (_BERT if self.kind == "bert" else _ROBERTA)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.folder.url if self.is_trained_here else self.pretrained)

    @contextmanager
    def _saving(self) -> Iterator[str]:
        """Yield a folder for transformers to save into. Its files then become the model's."""
        if not self.folder.is_local:
            raise UserError("transformers can save only to a disk: give --out a path")
        with TemporaryDirectory() as scratch:
            yield scratch
            owned.put(
                self.folder, {file.name: file.read_bytes() for file in Path(scratch).iterdir()}
            )

    @property
    def _contexts(self) -> int:
        return max(round(self.budget * SENSE_POINTS), 10)

    def scorers(self) -> list[Scorer]:
        return [TransformerScorer(self.encoder, self.conditions.dataset, self._contexts)]

    def notes(self) -> list[str]:
        return [f"by --budget, its senses come from {self._contexts} contexts"] * (self.budget < 1)

    def parameters(self) -> float:
        return self.encoder.network.config.hidden_size

    def disk_bytes(self) -> int:
        return sum(weights.nbytes for weights in self.encoder.network.parameters())


class PublishedTransformer(_Transformer):
    takes_argument = "maybe"
    is_trained_here = has_a_length = False

    def train(self) -> None:
        """Do nothing, since the network is used as it was published."""


class CorpusRoberta(_Transformer):
    takes = LENGTH | _BASIC_SETTINGS

    def train(self) -> None:
        with self._saving() as folder:
            losses = transformer_training.pretrain_roberta(self.training, folder)
            Path(folder, _LOSSES).write_text(json.dumps(losses))

    def notes(self) -> list[str]:
        losses = json.loads((self.folder / _LOSSES).read())
        return [transformer_training.describe_convergence(losses), *super().notes()]


class Siamese(_Transformer):
    takes_argument = "maybe"
    has_a_length = False
    needs_labelled_pairs = True
    takes = frozenset({"seed"})

    @property
    def _pairs(self) -> Pairs:
        assert self.conditions.tune_on, "the contest checks this"
        return self.conditions.tune_on

    def own_inputs(self) -> list[Any]:
        return [[self._pairs.left, self._pairs.right, self._pairs.gold.tolist()]]

    def train(self) -> None:
        encoder, seed = Encoder(self.pretrained), self.conditions.plan.settings.seed
        with self._saving() as folder:
            transformer_training.tune_siamese(encoder, self._pairs, folder, seed)

    def had_other_text(self) -> bool:
        return True

    def notes(self) -> list[str]:
        leaks = transformer_training.leaks(self._pairs, _pairs_of(self.conditions.benchmarks))
        return [*leaks, *super().notes()]


KINDS: dict[str, type[Contestant]] = {
    **dict.fromkeys(_OWN_FAMILIES, OwnFamily),
    **dict.fromkeys(["word2vec", "fasttext"], Gensim),
    **dict.fromkeys(["word2vec-defaults", "fasttext-defaults"], GensimDefaults),
    "skipgram-defaults": SkipGramDefaults,
    "fasttext-cpp": FastText,
    "fasttext-cpp-defaults": FastTextDefaults,
    "lsi": Lsi,
    "glove": Glove,
    "context-mover": ContextMover,
    **dict.fromkeys(VARIANTS, Profiled),
    **dict.fromkeys(["bert", "roberta"], PublishedTransformer),
    "roberta-corpus": CorpusRoberta,
    "siamese": Siamese,
    "stored": TrainedElsewhere,
}


def contestant_class(kind: str, argument: str) -> type[Contestant]:
    """Return the class for a kind. `vectors` are trained here, and `vectors:PATH` are read."""
    return PublishedVectors if kind == _PUBLISHED and argument else KINDS[kind]


def parse_name(name: str) -> tuple[str, str]:
    """Split KIND or KIND:ARGUMENT in two. A local path is made absolute, for the workers."""
    kind, _, argument = name.strip().partition(":")
    kind = kind.lower()
    if kind not in KINDS:
        raise UserError(
            f"there is no model {kind!r}: choose from {', '.join(KINDS)}"
            + suggestion(kind, list(KINDS))
        )
    takes_argument = contestant_class(kind, argument).takes_argument
    if argument and takes_argument == "never":
        raise UserError(f"write the model as {kind}, not as {name}")
    if not argument and takes_argument == "always":
        raise UserError(f"write the model as {kind}:PATH, not as {name}")
    if argument and Location(argument).exists():
        argument = Location(argument).url
    return kind, argument
