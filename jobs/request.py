"""All settings of a run, from one flat mapping such as a recipe with its flags."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fire_dist.config.settings import Execution
from fire_dist.families.settings import Budget, Settings
from preprocessing.settings import Preparation

RECIPE_KEYS = [*Preparation.names(), *Settings.names(), *Budget.names(), *Execution.names()]


@dataclass(frozen=True)
class Request:
    preparation: Preparation
    settings: Settings
    execution: Execution

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> "Request":
        settings = Settings.pick(Budget.applied(values))
        return cls(Preparation.pick(values), settings, Execution.pick(values))

    def for_stream(self, facts: Mapping[str, Any]) -> "Request":
        """With what is known of a stream's file. Its strings may have any format that is named."""
        facts = dict(facts)
        if facts.get("format") == "text" and self.preparation.format != "auto":
            del facts["format"]
        return replace(self, preparation=replace(self.preparation, **facts))
