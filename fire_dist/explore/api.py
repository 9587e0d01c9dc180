"""The page's questions, by their paths. Some need the key of the address that the command gave."""

from collections.abc import Callable, Mapping
from typing import Any

from fire_dist.errors import UserError
from fire_dist.explore.answers import Answers, example
from fire_dist.explore.drawing import Json
from fire_dist.explore.scenes import scene_json
from fire_dist.explore.timelines import PeriodsOf, Timelines
from fire_dist.explore.workbench import Workbench
from fire_dist.query.model import Model, parts_of

NO_KEY = "To read the corpus and correct senses, open the address that fire-dist explore printed."
_USES = 20  # on a page

Asked = Mapping[str, str]


class Api:
    def __init__(self, model: Model, compared: PeriodsOf | None) -> None:
        self.model, self.answers, self.workbench = model, Answers(model), Workbench(model)
        self.timelines = Timelines(parts_of(model), compared)

    def _corpus(self, has_key: bool) -> Json:
        """Say what the corpus offers, or else why it is not at hand."""
        try:
            return self.timelines.choices() if has_key else {"obstacle": NO_KEY}
        except UserError as error:
            return {"obstacle": f"There is no text to read: {error}."}

    def _answer(self, asked: Asked, has_key: bool) -> Json:
        parts_of(self.model).follow_edits()
        query = asked.get("q", example(self.model))
        answer = self.answers.answer(query, asked.get("over", ""), with_text=has_key)
        has_bench = has_key and answer["word"]
        return answer | {"bench": self.workbench.state(answer["word"]) if has_bench else None}

    def _uses(self, asked: Asked) -> Json:
        pages = asked.get("pages", "1")
        if not (pages.isdecimal() and len(pages) < 6):
            raise UserError("pages is a small number")
        conditions = [each for each in asked.get("where", "").split(";") if each.strip()]
        uses = self.workbench.uses(asked.get("q", ""), conditions, _USES * int(pages))
        return {"uses": uses, "hasMore": len(uses) == _USES * int(pages)}

    def _timeline(self, asked: Asked) -> Json:
        return self.timelines.of(*(asked.get(name, "") for name in ("q", "by", "every")))

    def routes(self, has_key: bool) -> dict[str, Callable[[Asked], Any]]:
        """Return what answers each path. Without the key, no answer has text of the corpus."""
        public: dict[str, Callable[[Asked], Any]] = {
            "api/model": lambda _: self.answers.about_the_model() | self._corpus(has_key),
            "api/answer": lambda asked: self._answer(asked, has_key),
            "api/scene": lambda asked: scene_json(self.model, asked.get("q", example(self.model))),
        }
        return public | (
            {"api/uses": self._uses, "api/timeline": self._timeline} if has_key else {}
        )
