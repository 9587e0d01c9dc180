"""All settings of a run, from one flat mapping such as a recipe with its flags."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fire_dist.config.recipes import DEFAULT_RECIPE, overridden, with_recipe
from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks
from fire_dist.families.settings import Budget, Settings
from preprocessing.settings import Preparation

if TYPE_CHECKING:
    from fire_dist.storage.run import Run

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

    @classmethod
    def for_run(
        cls,
        run: "Run",
        given: Mapping[str, Any],
        recipe: str | None = None,
        usual_recipe: str = DEFAULT_RECIPE,
    ) -> "Request":
        """Lay the given values over a recipe, and both over the settings of a run that has begun.

        Args:
            run: What differs from its settings is refused when it resumes.
            given: Values by name. None counts as not given.
            recipe: The one that the user named, if any.
            usual_recipe: For a new run, if the user named none.
        """
        run.require_usable()
        if recipe or not run.settings:
            values = with_recipe(recipe or usual_recipe, given, RECIPE_KEYS)
        else:
            values = dict(given)
        request = cls.pick(overridden(run.preparation | run.settings, values))
        if (
            given.get("layers")
            and not run.settings
            and isinstance(request.settings.family, HasPeaks)
        ):
            raise UserError("a potential field has no layers: add --recipe planar for the paper's")
        return request
