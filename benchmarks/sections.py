"""The benchmark's sections and their inputs. Each is imported only when it runs."""

import pkgutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks.measuring import FIRE_DIST, Target
from fire_dist.storage.dataset import Dataset


@dataclass
class Inputs:
    """The sections' data. What the user did not name is downloaded when it is first needed."""

    scratch: Path
    named_corpus: str | None
    data: Path | None
    targets: list[Target] = field(default_factory=list)  # the sections add theirs

    @property
    def yardsticks(self) -> Path | None:
        return self.data / "yardsticks" if self.data else None

    @cached_property
    def corpus(self) -> str:
        from eval import download

        return self.named_corpus or str(
            self.data / "data/wiki17" if self.data else download.text8()
        )

    @cached_property
    def benchmarks(self) -> str:
        from eval import download

        return str(self.data / "data/benchmarks" if self.data else download.benchmarks())

    @cached_property
    def dataset(self) -> Dataset:
        from preprocessing.prepare import prepare

        return prepare([self.corpus], self.scratch / "dataset")

    @property
    def default_run(self) -> Path:
        """The dataset's default model. The section `gensim` leaves one here."""
        folder = self.scratch / "default"
        command = [*FIRE_DIST, "train", self.dataset.folder.url, "--out", folder, "--tasks="]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return folder


# The module and the function of each, in the order in which they run.
SECTIONS = {
    "prepare": "preparing:beside_nltk",
    "large-file": "preparing:large_file",
    "start": "starting:first_step",
    "gensim": "race:default_against_gensim",
    "vectors": "race:vectors_against_gensim",
    "tag": "preparing:tagging",
    "busy": "scaling:beside_busy_processes",
    "larger-corpus": "scaling:on_a_larger_corpus",
    "cpu": "on_cpu:planar",
    "sparse": "on_cpu:sparse",
    "checkpoint": "on_cpu:checkpoint",
    "gpu": "on_gpu:rates",
    "workers": "workers:one_and_two",
    "slow-link": "slow_link:two_against_one",
    "export": "exporting:beside_gensim",
    "queries": "queries:waiting_times",
    "first-query": "queries:first_query",
    "uses": "queries:concordance",
    "encode": "queries:encoding",
    "scoring": "queries:scoring",
    "long-lines": "at_size:long_lines",
    "size": "at_size:default_recipe",
    "shift": "planted:changes",
    "graded-change": "change:against_people",
    "false-alarms": "change:false_alarms",
    "new-words": "new_words:extend_and_infer",
    "related-texts": "related_texts:beside_tfidf",
}
_ONLY_BY_NAME = (
    "slow-link",
    "long-lines",
    "size",
    "shift",
    "graded-change",
    "false-alarms",
    "new-words",
    "related-texts",
)
USUAL = [name for name in SECTIONS if name not in _ONLY_BY_NAME]


def section(name: str) -> Callable[[Inputs], None]:
    return pkgutil.resolve_name(f"benchmarks.{SECTIONS[name]}")
