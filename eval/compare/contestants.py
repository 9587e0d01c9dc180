"""How each kind of model is trained into a folder, and opened from it as a scorer."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eval.baselines import gensim_models, transformer_training
from eval.baselines.glove import WINDOW, X_MAX, glove
from eval.baselines.text import Training
from eval.baselines.transformer import Encoder, TransformerScorer
from eval.baselines.vector_files import read_vectors
from eval.pair_files import Pairs
from eval.scorers import SENSE_POINTS, Scorer, scorer_of
from eval.suite import Piece
from fire_dist import stored
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError, suggestion
from fire_dist.kernels import cpu
from fire_dist.loading import load
from fire_dist.location import Location
from fire_dist.profiles.build import build
from fire_dist.profiles.settings import VARIANTS, ProfileSettings
from fire_dist.profiles.sources import Source
from fire_dist.run import Run
from fire_dist.settings import Execution, Settings
from fire_dist.training.loop import Job, train
from fire_dist.training.plan import Plan, make_plan

_PROFILED_PAIRS = 100  # a profile takes a good part of a second, so profiles enter only benchmarks this small
_USUAL_TRANSFORMERS = {"bert": "google-bert/bert-base-uncased", "roberta": "FacebookAI/roberta-base"}


@dataclass(frozen=True)
class Terms:
    """What all models are given. `plan` is FIRE's default, and sets the window, the subsampling and the length."""

    dataset: Dataset
    plan: Plan
    parameters: int
    pieces: list[Piece]
    tune_on: Pairs | None
    word: str = ""  # whose neighbours are drawn


@dataclass
class Contestant:
    """A model that `fire_dist.load` opens. On its own, this class is one that was trained elsewhere: stored:PATH."""

    kind: str
    argument: str  # what follows the colon in its name
    terms: Terms
    budget: float
    folder: Location

    @staticmethod
    def own_inputs(kind: str, terms: Terms) -> list[Any]:
        """What a model of this kind depends on, beyond what all models do."""
        return []

    @property
    def is_trained_here(self) -> bool:
        return self.kind not in ("stored", "vectors", "bert", "roberta")

    @property
    def path(self) -> Location:
        return Location(self.argument)

    @property
    def training(self) -> Training:
        plan, dataset = self.terms.plan, self.terms.dataset
        epochs = self.budget * plan.triples / plan.triples_a_token / dataset.tokens
        settings = replace(plan.settings, triples=math.ceil(self.budget * plan.triples), batch=None)
        return Training(dataset, settings, epochs, self.terms.parameters)

    def train(self) -> None:
        load(self.path)

    def scorer(self) -> Scorer:
        return scorer_of(load(self.path))

    def pieces(self) -> list[Piece]:
        return self.terms.pieces

    def parameters(self) -> float:
        return load(self.path).info().get("parameters")

    def disk_bytes(self) -> int:
        run = Run(self.path)
        return self.path.fs.du((run.model if run.is_finished else self.path).url)

    def notes(self) -> list[str]:
        return []


class TableContestant(Contestant):
    """FIRE, Word2Gauss, Word2GM and Word2Cloud, on our own trainer."""

    @property
    def path(self) -> Location:
        return Run(self.folder).model

    def train(self) -> None:
        count = self.terms.parameters
        layers = max(round(count / 12.5), 1)  # the paper's proportions: L = 4, K = 10 and L = 8, K = 20
        sizes = {
            "fire": {"layers": layers, "locations": (count - 5 * layers) // 3},
            "word2gauss": {"dim": count - 1},
            "word2gauss-diagonal": {"dim": count // 2},
            "word2gm": {"dim": count // 2 - 2, "locations": 2},
            "word2gm-diagonal": {"dim": (count // 2 - 1) // 2, "locations": 2},
            "word2cloud": {"locations": count // 2},
        }[self.kind]
        settings = Settings.pick(
            self.training.settings.to_dict() | {"model": self.kind, "dim": 0, "locations": 0} | sizes
        )
        dataset = self.terms.dataset
        job = Job(dataset, Run(self.folder), make_plan(dataset, settings), Execution(checkpoint_seconds=1e9))
        job.begin()
        cpu.use_threads(1)
        train(job)
        (self.folder / "checkpoints").remove()


class VectorContestant(Contestant):
    @staticmethod
    def own_inputs(kind: str, terms: Terms) -> list[Any]:
        return [[WINDOW, X_MAX]] if kind == "glove" else []

    @property
    def path(self) -> Location:
        return self.folder

    def train(self) -> None:
        trainers = {
            "word2vec": gensim_models.word2vec,
            "fasttext": lambda training: gensim_models.fasttext(training, self.argument),
            "lsi": gensim_models.lsi,
            "glove": glove,
            "vectors": lambda training: read_vectors(self.argument, training.dataset.vocabulary),
        }
        trainers[self.kind](self.training).save(self.folder)


class ProfileContestant(Contestant):
    @staticmethod
    def own_inputs(kind: str, terms: Terms) -> list[Any]:
        return [[terms.word, ProfileSettings().to_dict(), *(piece.name for piece in _profiled(terms))]]

    @property
    def path(self) -> Location:
        return self.folder

    def pieces(self) -> list[Piece]:
        return _profiled(self.terms)

    def train(self) -> None:
        words = [word for piece in self.pieces() if piece.pairs for word in (*piece.pairs.left, *piece.pairs.right)]
        if not words:
            raise UserError(
                "profiles are built for the words of small word benchmarks or of --pairs, and there are none"
            )
        words += [self.terms.word] * (self.terms.word in self.terms.dataset.vocabulary)
        build(Source(self.terms.dataset.folder), words, ProfileSettings(variant=self.kind), self.folder)

    def parameters(self) -> float:
        profiles = load(self.path).profiles.values()
        return round(float(np.mean([sum(len(c.weights) for c in profile.categories) for profile in profiles])))


def _profiled(terms: Terms) -> list[Piece]:
    words = [(piece, piece.pairs) for piece in terms.pieces if piece.pairs and not piece.pairs.are_sentences]
    return [piece for piece, pairs in words if piece.task == "pairs" or len(pairs) <= _PROFILED_PAIRS]


class TransformerContestant(Contestant):
    @staticmethod
    def own_inputs(kind: str, terms: Terms) -> list[Any]:
        pairs = terms.tune_on
        return [[pairs.left, pairs.right, pairs.gold.tolist()]] if pairs and kind == "siamese" else []

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.folder.url if self.is_trained_here else self.argument or _USUAL_TRANSFORMERS[self.kind])

    def train(self) -> None:
        if self.is_trained_here and not self.folder.is_local:
            raise UserError("transformers can save only to a disk: give --out a path")
        if self.kind == "roberta-corpus":
            transformer_training.pretrain_roberta(self.training, self.folder.url)
        elif self.terms.tune_on and self.kind == "siamese":
            start, seed = Encoder(self.argument or _USUAL_TRANSFORMERS["roberta"]), self.terms.plan.settings.seed
            transformer_training.tune_siamese(start, self.terms.tune_on, self.folder.url, seed)

    def scorer(self) -> Scorer:
        return TransformerScorer(self.encoder, self.terms.dataset, max(round(self.budget * SENSE_POINTS), 10))

    def parameters(self) -> float:
        return self.encoder.network.config.hidden_size

    def disk_bytes(self) -> int:
        return sum(weights.nbytes for weights in self.encoder.network.parameters())

    def notes(self) -> list[str]:
        tests = [piece.pairs for piece in self.terms.pieces if piece.pairs]
        return (
            transformer_training.leaks(self.terms.tune_on, tests)
            if self.terms.tune_on and self.kind == "siamese"
            else []
        )


_KINDS: dict[str, type[Contestant]] = {
    **dict.fromkeys(
        ["fire", "word2gauss", "word2gauss-diagonal", "word2gm", "word2gm-diagonal", "word2cloud"], TableContestant
    ),
    **dict.fromkeys(["word2vec", "fasttext", "lsi", "glove", "vectors"], VectorContestant),
    **dict.fromkeys(VARIANTS, ProfileContestant),
    **dict.fromkeys(["bert", "roberta", "roberta-corpus", "siamese"], TransformerContestant),
    "stored": Contestant,
}
_NEED_ARGUMENT = ("vectors", "stored")
_TAKE_ARGUMENT = (*_NEED_ARGUMENT, "fasttext", "bert", "roberta", "siamese")


def checked_name(name: str) -> str:
    """KIND or KIND:ARGUMENT, with a local path made absolute for the workers."""
    kind, _, argument = name.strip().partition(":")
    kind = kind.lower()
    if kind not in _KINDS:
        raise UserError(f"there is no model {kind!r}: choose from {', '.join(_KINDS)}{suggestion(kind, list(_KINDS))}")
    if kind not in _TAKE_ARGUMENT if argument else kind in _NEED_ARGUMENT:
        raise UserError(f"write the model as {kind}{':PATH' * (kind in _NEED_ARGUMENT)}, not as {name}")
    if argument and Location(argument).exists():
        argument = Location(argument).url
    return f"{kind}:{argument}" if argument else kind


def of(name: str, terms: Terms, budget: float, folder: Location) -> Contestant:
    kind, _, argument = name.partition(":")
    return _KINDS[kind](kind, argument, terms, budget, folder)


def folder_name(name: str, terms: Terms, budget: float) -> str:
    """Changes with all that the model depends on, so that a stale one is never taken for it."""
    kind, _, argument = name.partition(":")
    facts = [name, budget, terms.dataset.fingerprint, terms.plan.settings.to_dict(), terms.parameters]
    if argument and (file := Location(argument)).exists():
        facts.append([file.fs.ukey(path) for path in file.fs.find(file.url)])
    return f"{kind}-{stored.digest(facts + _KINDS[kind].own_inputs(kind, terms))[:10]}"
