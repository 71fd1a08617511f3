"""The totals that have left the engine: of earlier visits to each tuning, and of a device that has failed."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from ..core.axis import Tuning
from ..core.summary import Summary
from ..engines.engine import Engine

MAX_TUNINGS = 64
Keeps = Callable[[int], bool]
"""Whether the summary of a tuning is wanted, by its number from 0."""


@dataclass(frozen=True)
class Totals:
    tunings: tuple[Tuning, ...] = ()
    """Those known in advance, and then those that have given a spectrum."""
    counts: Mapping[Tuning, Counter[str]] = field(default_factory=dict)
    """Of samples and spectra, from every visit: also one that was too short for a spectrum."""
    kept: Mapping[Tuning, Summary] = field(default_factory=dict)

    def plus(self, engine: Engine, start_time: float | None, keeps: Keeps, again: int = 0) -> "Totals":
        tuning, tunings, kept = engine.axis.tuning, self.tunings, dict(self.kept)
        if engine.spectra and tuning not in tunings:
            tunings += (tuning,)
        if engine.spectra and keeps(tunings.index(tuning)):
            visit = engine.summary(start_time)
            kept[tuning] = kept[tuning] + visit if tuning in kept else visit
        counts = self.counts.get(tuning, Counter()) + engine.counts(again)
        return Totals(tunings, {**self.counts, tuning: counts}, kept) if counts else self

    def count(self, name: str) -> int:
        """Over all tunings."""
        return sum(counts[name] for counts in self.counts.values())

    def sum(self) -> Counter[str]:
        """Every count, over all tunings."""
        return sum(self.counts.values(), Counter())

    def summary(self, tuning: Tuning) -> Summary:
        counts = self.counts[tuning]
        lost, bad = counts["dropped_samples"], counts["bad_samples"]
        return replace(self.kept[tuning], samples=counts["samples"], dropped_samples=lost, bad_samples=bad)
