"""The interface of a compared model: it is trained into a folder, and opened as a scorer."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

from eval.baselines.training import Training
from eval.pair_files import Pairs
from eval.scorers import Scorer, scorers_of
from eval.suite import Benchmark
from fire_dist.config.declaration import Declared
from fire_dist.config.recipes import overridden
from fire_dist.families.settings import Settings
from fire_dist.loading import load
from fire_dist.storage import owned, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.training.plan import Plan, make_plan

# These settings decide the training triples, which our families and the skip-grams all share.
LENGTH = frozenset({"triples", "epochs"})
SHARED_SETTINGS = LENGTH | {"subsample", "window", "negatives", "noise_power", "holdout", "seed"}
TEACHER_SETTINGS = frozenset(
    {"teacher_share", "tuning_factor", "teacher_dim", "subwords", "atoms", "examples"}
)
# No model takes these from `Conditions`, so a change in them does not call for retraining.
_UNUSED_SETTINGS = TEACHER_SETTINGS | {"bias", "optimizer"}


@dataclass(frozen=True)
class Conditions:
    """The data and settings that all compared models share."""

    dataset: Dataset
    given: dict[str, Any]  # the flags that set the seed, the triples and the sizes
    benchmarks: list[Benchmark]
    tune_on: Pairs | None
    words: list[str]  # whose neighbours are drawn
    swept: dict[str, Any] = field(default_factory=dict)  # swept values, which override `given`

    @property
    def parameters(self) -> int:
        return (self.given | self.swept)["parameters"]

    @property
    def dimensions(self) -> int | None:
        """The dimension of all vectors, if one is asked for."""
        return (self.given | self.swept)["dimensions"]

    @property
    def settings(self) -> Settings:
        """FIRE's default settings with the shared flags: the window, subsampling and length."""
        shared = {name: value for name, value in self.swept.items() if name in SHARED_SETTINGS}
        return Settings.pick(overridden(self.given, shared))

    @cached_property
    def plan(self) -> Plan:
        return make_plan(self.dataset, self.settings)


@dataclass
class Contestant(ABC):
    """One model of a comparison, named KIND or KIND:ARGUMENT."""

    kind: str
    argument: str
    conditions: Conditions
    budget: float  # its share of the full length of training
    out: Location  # the comparison's folder

    takes_argument: ClassVar[Literal["never", "maybe", "always"]] = "never"
    is_trained_here: ClassVar[bool] = True
    has_a_length: ClassVar[bool] = True  # whether --budget can shorten its training
    needs_labelled_pairs: ClassVar[bool] = False
    libraries: ClassVar[tuple[str, ...]] = ()  # that its training imports, which is not timed
    takes: ClassVar[frozenset[str]] = frozenset()  # the settings that it can be swept over

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.argument}" if self.argument else self.kind

    @property
    def sweepable_settings(self) -> frozenset[str]:
        """The settings that it can be swept over. Pretrained vectors fix its size."""
        return self.takes - {"parameters", "dimensions"} if self.argument else self.takes

    @property
    def settings(self) -> Declared:
        """Its settings, before the corpus fills them in. Incompatible swept values are refused."""
        return self.conditions.settings

    @property
    def size(self) -> int:
        """Its parameters a word: the dimension of a model of vectors."""
        dimensions = self.conditions.dimensions if "dimensions" in self.sweepable_settings else None
        is_overridden = "parameters" in self.conditions.swept
        return dimensions if dimensions and not is_overridden else self.conditions.parameters

    @property
    def flags(self) -> dict[str, Any]:
        """The flags of the call that tell it from the same model of another call."""
        given = self.conditions.given | {"budget": self.budget}
        return {
            name: given[name] for name in ("parameters", "dimensions", "triples", "budget", "seed")
        }

    def own_inputs(self) -> list[Any]:
        """Return the inputs that only this model depends on, for the checksum in `home`."""
        return []

    @cached_property
    def home(self) -> Location:
        """Its cache folder, named by a checksum of all inputs so that no stale model is used."""
        conditions = self.conditions
        settings = conditions.plan.settings.to_dict()
        inputs = [
            self.name,
            self.budget,
            conditions.dataset.fingerprint,
            {name: value for name, value in settings.items() if name not in _UNUSED_SETTINGS},
            self.size,
        ]
        if self.argument and (source := Location(self.argument)).exists():
            inputs.append([source.fs.ukey(path) for path in source.fs.find(source.url)])
        checksum = stored.digest(inputs + self.own_inputs())
        return self.out / "models" / f"{self.kind}-{checksum[:10]}"

    @property
    def folder(self) -> Location:
        """The folder that `train` writes to."""
        return self.home / "model"

    @property
    def model_folder(self) -> Location:
        """The folder that `fire_dist.load` opens."""
        return self.folder

    @property
    def training(self) -> Training:
        plan, dataset = self.conditions.plan, self.conditions.dataset
        triples = self.budget * plan.triples
        epochs = triples / plan.triples_a_token / dataset.tokens
        settings = replace(plan.settings, triples=math.ceil(triples), batch=None)
        return Training(dataset, settings, epochs, self.size)

    @abstractmethod
    def train(self) -> None: ...

    def discard(self) -> None:
        """Delete what an interrupted training left, so that the next one is timed from scratch."""
        owned.remove(self.folder)

    def scorers(self) -> list[Scorer]:
        """Return a scorer for each of the model's rows in the report."""
        return scorers_of(load(self.model_folder))

    def benchmarks(self) -> list[Benchmark]:
        return self.conditions.benchmarks

    def parameters(self) -> float | None:
        """Return the number of parameters per word, if the model's scorer does not know it."""
        return None

    def disk_bytes(self) -> int:
        return self.model_folder.fs.du(self.model_folder.url)

    def had_other_text(self) -> bool:
        """Return whether it learnt, or may have learnt, from more than the comparison's corpus."""
        return bool(self.argument) or not self.is_trained_here

    def notes(self) -> list[str]:
        """Return warnings for the report."""
        ignores_budget = self.budget < 1 and not self.has_a_length
        return ["--budget does not shorten its training"] * ignores_budget
