"""The search over rates: double or halve until the limit lies between two, and then bisect."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uav_core.support import limits
from uav_sim.analysis.statistics import Estimate, Sums, mean_of
from uav_sim.capacity.trials import Cause, Study, Trial
from uav_sim.workers.base import WorkerPool, in_order

MOST_FAILED = 0.01  # of the flights, at a rate that counts as carried

_GROWTH, _RESOLUTION = 2.0, 1.1  # ratios of rates
_FEWEST_ORDERS = 3.0  # expected in one trial


class Rate(NamedTuple):
    """The trials of one rate, a seed each."""

    per_hour: float
    trials: Sequence[Trial]

    @property
    def delay_s(self) -> Estimate:
        """The mean delay of a flight, with its interval across the seeds."""
        found = mean_of(Sums.of(np.array([own.delay_s for own in self.trials if own.flights])))
        return found._replace(low=max(found.low, 0.0))

    def total(self, field: str) -> int:
        """Return the sum of one of a trial's counts."""
        return sum(getattr(trial, field) for trial in self.trials)

    def is_carried(self, limit_s: float) -> bool:
        """Tell whether the flights arrived, and kept the limit on their mean delay."""
        is_sound = not (self.total("is_cut") or self.total("crashed"))
        have_arrived = self.total("failed") <= MOST_FAILED * self.total("flights")
        return is_sound and have_arrived and self.delay_s.value <= limit_s

    @property
    def causes_s(self) -> list[tuple[Cause, float]]:
        """Each cause of delay with its seconds, the largest first."""
        causes = {cause for trial in self.trials for cause in trial.causes_s}
        sums_s = [
            (own, sum(t.causes_s.get(own, 0.0) for t in self.trials)) for own in sorted(causes)
        ]
        return sorted(sums_s, key=lambda pair: -pair[1])


def search(
    study: Study, pool: WorkerPool, seeds: Sequence[int], show: Callable[[Rate], None]
) -> list[Rate]:
    """Return the rates that were flown, in rising order. `show` sees each as it is done."""
    least, most = _range_per_hour(study)
    rates: list[Rate] = []
    carried, refused = 0.0, math.inf
    per_hour = min(max(study.service.per_hour, least), most)
    while carried < per_hour < refused and refused > _RESOLUTION * carried:
        rates.append(Rate(per_hour, in_order(pool, Study.fly, [(per_hour, s) for s in seeds])))
        show(rates[-1])
        if rates[-1].is_carried(study.limit_s):
            carried = per_hour
        elif rates[-1].total("flights"):
            refused = per_hour
        else:
            break  # none can fly, at any rate
        between = math.sqrt(carried * refused) if carried else refused / _GROWTH
        per_hour = float(f"{_GROWTH * carried if refused == math.inf else between:.3g}")
        per_hour = min(max(per_hour, least), most)
    return sorted(rates, key=lambda rate: rate.per_hour)


def _range_per_hour(study: Study) -> tuple[float, float]:
    """Return the rates between which a trial has some orders, and not too many flights."""
    service, orders, flights = study.service, 0.0, 0.0
    for demand in service.demands:
        orders += (own := demand.per_hour * demand.duration_s / 3600)
        flights += own * (1 if demand.kinds[0].return_after_s is None else 2)
    room = max(0.9 * limits.FLIGHTS - 2 * len(service.listed), flights)
    return service.per_hour * _FEWEST_ORDERS / orders, service.per_hour * room / flights
