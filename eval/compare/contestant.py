"""What a model must do to be compared: be trained into a folder, and be opened as a scorer."""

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

# These decide the triples, which all our families and the skip-grams share.
LENGTH = frozenset({"triples", "epochs"})
SHARED_SETTINGS = LENGTH | {"subsample", "window", "negatives", "noise_power", "holdout", "seed"}
TAUGHT_SETTINGS = frozenset({"teacher_share", "teacher_dim", "atoms", "examples"})
# No model takes these from the conditions, so they are no reason to train one again.
_UNUSED_SETTINGS = TAUGHT_SETTINGS | {"bias", "optimizer"}


@dataclass(frozen=True)
class Conditions:
    """What all models are given."""

    dataset: Dataset
    given: dict[str, Any]  # the flags that set the seed, the triples and the parameters
    benchmarks: list[Benchmark]
    tune_on: Pairs | None
    words: list[str]  # whose neighbours are drawn
    swept: dict[str, Any] = field(default_factory=dict)  # one model's values, over those given

    @property
    def parameters(self) -> int:
        return (self.given | self.swept)["parameters"]

    @property
    def settings(self) -> Settings:
        """FIRE's default, which sets the window, the subsampling and the length."""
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
    budget: float  # its share of the full length
    out: Location  # the comparison's folder

    takes_argument: ClassVar[Literal["never", "maybe", "always"]] = "never"
    is_trained_here: ClassVar[bool] = True
    has_a_length: ClassVar[bool] = True  # of training, which a budget shortens
    needs_labelled_pairs: ClassVar[bool] = False
    takes: ClassVar[frozenset[str]] = frozenset()  # the settings that it can be swept over

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.argument}" if self.argument else self.kind

    @property
    def settings_taken(self) -> frozenset[str]:
        """A model that goes on from pretrained vectors has their size."""
        return self.takes - {"parameters"} if self.argument else self.takes

    @property
    def settings(self) -> Declared:
        """Before the corpus fills them in. Swept values that do not go together are refused."""
        return self.conditions.settings

    def own_inputs(self) -> list[Any]:
        """What this model depends on, beyond what all models do."""
        return []

    @cached_property
    def home(self) -> Location:
        """Its name changes with all that the model depends on, so a stale one is never used."""
        conditions = self.conditions
        settings = conditions.plan.settings.to_dict()
        inputs = [
            self.name,
            self.budget,
            conditions.dataset.fingerprint,
            {name: value for name, value in settings.items() if name not in _UNUSED_SETTINGS},
            conditions.parameters,
        ]
        if self.argument and (source := Location(self.argument)).exists():
            inputs.append([source.fs.ukey(path) for path in source.fs.find(source.url)])
        checksum = stored.digest(inputs + self.own_inputs())
        return self.out / "models" / f"{self.kind}-{checksum[:10]}"

    @property
    def folder(self) -> Location:
        """Where `train` writes."""
        return self.home / "model"

    @property
    def model_folder(self) -> Location:
        """What `fire_dist.load` opens."""
        return self.folder

    @property
    def training(self) -> Training:
        plan, dataset = self.conditions.plan, self.conditions.dataset
        triples = self.budget * plan.triples
        epochs = triples / plan.triples_a_token / dataset.tokens
        settings = replace(plan.settings, triples=math.ceil(triples), batch=None)
        return Training(dataset, settings, epochs, self.conditions.parameters)

    @abstractmethod
    def train(self) -> None: ...

    def discard(self) -> None:
        """Delete what an interrupted training left, so that the next is timed from its start."""
        owned.remove(self.folder)

    def scorers(self) -> list[Scorer]:
        """Return one for each of the model's rows in the report."""
        return scorers_of(load(self.model_folder))

    def benchmarks(self) -> list[Benchmark]:
        return self.conditions.benchmarks

    def parameters(self) -> float | None:
        """Return a word's parameters, for a model whose scorer does not know them."""
        return None

    def disk_bytes(self) -> int:
        return self.model_folder.fs.du(self.model_folder.url)

    def had_other_text(self) -> bool:
        """Whether it learnt from more than the comparison's corpus, or may have."""
        return bool(self.argument) or not self.is_trained_here

    def notes(self) -> list[str]:
        """Warnings for the report."""
        is_in_vain = self.budget < 1 and not self.has_a_length
        return ["--budget does not shorten its training"] * is_in_vain
