"""All settings of a run, from one flat mapping such as a recipe with its flags."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from preprocessing.settings import Preparation

RECIPE_KEYS = [*Preparation.names(), *Settings.names(), *Execution.names()]


@dataclass(frozen=True)
class Request:
    preparation: Preparation
    settings: Settings
    execution: Execution

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> "Request":
        return cls(Preparation.pick(values), Settings.pick(values), Execution.pick(values))
