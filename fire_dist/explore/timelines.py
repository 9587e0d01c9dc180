"""A word's uses and senses in each period, as the report of `shift` charts them."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from fire_dist.change.periods import Periods
from fire_dist.change.sample import FREQUENT_WORDS, Sample
from fire_dist.change.shares import Shares, intervals
from fire_dist.errors import UserError
from fire_dist.explore.drawing import Json
from fire_dist.query.parts import Parts
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.storage.source import Source
from fire_dist.viz.scene import COLORS

_TIME_COLUMNS = ("year", "date", "decade", "month", "time", "timestamp", "period")

PeriodsOf = Callable[[Source], Periods]


class Timelines:
    """`compared` gives the periods that `shift` compared, if the run is of such a comparison."""

    def __init__(self, parts: Parts, compared: PeriodsOf | None) -> None:
        self._parts, self._compared = parts, compared
        self._seed = parts.contents.history.get("settings", {}).get("seed", 0)
        self._sampled = lru_cache(1)(self._sample)

    def choices(self) -> Json:
        """Return the columns that can give periods, and the first to show: "" for `compared`."""
        columns = list(self._parts.source.types)
        of_time = next((name for name in columns if name.casefold() in _TIME_COLUMNS), None)
        return {"columns": columns, "by": "" if self._compared else of_time}

    def _sample(self, by: str, every: str) -> tuple[Periods, Sample, np.ndarray]:
        source = self._parts.source
        if self._compared and not by:
            periods = self._compared(source)
        else:
            periods = Periods.of_column(source, by, every or None)
        sample = Sample(source.dataset, periods, self._seed)
        return periods, sample, periods.counts(source.dataset, sample.counts.shape[1])

    def of(self, word: str, by: str, every: str) -> Json:
        row, senses = self._parts.vocabulary.row(word), self._parts.senses
        if not 0 < row < FREQUENT_WORDS:
            raise UserError(f"only the {FREQUENT_WORDS:,} most frequent words have a timeline")
        periods, sample, counts = self._sampled(by, every.strip())
        timeline = {
            "periods": periods.names,
            "tokens": periods.tokens.tolist(),
            "isOrdered": periods.is_ordered,
            "colors": COLORS,
            "counts": counts[:, row].tolist(),
        }
        if not (isinstance(senses, StoredSenses) and senses.count(row) > 1):
            return timeline
        shares = Shares(senses, row, sample, sample.for_a_timeline(row))
        return timeline | {
            "labels": senses.labels(row),
            "shares": shares.by_period.round(3).tolist(),
            "intervals": intervals(shares.by_period, shares.resampled(self._seed)).tolist(),
        }
