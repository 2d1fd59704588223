"""How the success of a meeting depends on the passing distance and the residual's bound."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import PercentFormatter

from benchmarks import published
from benchmarks.cells import Row, as_published, figures
from benchmarks.flying import case_names
from benchmarks.measurements import Measurements, Table, each_seed, unseen_cities
from uav_core.arrays import Records
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.overrides import Overrides
from uav_sim.analysis.scores import score_episodes
from uav_sim.analysis.statistics import METRICS
from uav_sim.report.figures import new_figure
from uav_sim.suites.choosing import choose
from uav_sim.suites.presets import PRESETS
from uav_sim.suites.tasks import Tasks, TaskSource
from uav_sim.views.colours import colour
from uav_sim.world.world import World

CURVE_FILE = "passing.png"

_METRICS = ("min_separation_m", "all_success", "uav_collision", "building_collision", "hard_safe")
_SIDESTEPS_MPS = (5, 6, 7, 8)  # from the default up; a firmer sidestep gets nearer to its aim
_BOUND = PRESETS["wide"]["residual.bound"]
_TIGHTER_BOUNDS = (1.3, 1.2, 1.1)
_WIDE = [variant.controller for variant in each_seed("ddpg-wide")]
_ROUNDING = 1e-9


class _Flown(NamedTuple):
    scores: Records
    corrected_steps: int
    steps_at_bound: int


@cache
def _tasks(name: str, most_episodes: int | None) -> list[Tasks]:
    chosen = (choose("stress", city, [name], Overrides()) for city in unseen_cities().values())
    return [
        TaskSource(base, 0, "test").draw(
            case, range(min(case.episodes, most_episodes or case.episodes))
        )
        for base, (case,) in chosen
    ]


def _unshielded(
    drawn: list[Tasks], controllers: Sequence[str], changes: Mapping[str, float]
) -> _Flown:
    scores, corrections = [], []  # for each UAV and step, the largest on any axis

    def watch(world: World) -> None:
        commands, rows = world.fleet.commands, world.fleet.airborne_rows()
        residuals = np.abs(commands["wanted_action"][rows] - commands["reference_action"][rows])
        sizes = residuals.max(axis=1)
        corrections.append(sizes[sizes > _ROUNDING])

    for tasks in drawn:
        settings = tasks.mission.settings.changed(changes)
        for controller in controllers:
            own = tasks.but(settings=settings, controller=controller, shield=False)
            scores.append(score_episodes(own.fly(watch=watch), tasks.alone_steps))
    sizes = np.concatenate(corrections)
    at_bound = int(np.count_nonzero(sizes > settings.residual.bound - _ROUNDING))
    return _Flown(np.concatenate(scores), len(sizes), at_bound)


def _curves(drawn: list[Tasks]) -> dict[str, dict[str, _Flown]]:
    """Return the points of each curve, by their names."""
    aim = {"teacher.buffer_m": PRESETS["wide"]["teacher.buffer_m"]}
    teacher = {"teacher": _unshielded(drawn, ["teacher"], {})}
    for speed_mps in _SIDESTEPS_MPS:
        flown = _unshielded(drawn, ["teacher"], aim | {"teacher.sidestep_mps": speed_mps})
        teacher[f"teacher, aiming at 25 m, sidestep {speed_mps} m/s"] = flown
    seeds = [_unshielded(drawn, [own], {"residual.bound": _BOUND}) for own in _WIDE]
    scores, steps, at_bound = zip(*seeds, strict=True)
    wide = {f"ddpg-wide, bound {_BOUND}": _Flown(np.concatenate(scores), sum(steps), sum(at_bound))}
    for bound in _TIGHTER_BOUNDS:
        wide[f"ddpg-wide, held to {bound}"] = _unshielded(drawn, _WIDE, {"residual.bound": bound})
    return {
        "ddpg-wide: each seed": {f"ddpg-wide, seed {n}": own for n, own in enumerate(seeds)},
        "ddpg-wide: under tighter bounds": wide,
        "the default": {DEFAULT_CONTROLLER: _unshielded(drawn, [DEFAULT_CONTROLLER], {})},
        "our teacher, aiming wider": teacher,
    }


def passing_distance(measured: Measurements) -> Iterator[Row]:
    figure, cases = new_figure(11, 4.6), case_names("stress")
    for case, axes in zip(cases, figure.subplots(1, len(cases), sharey=True), strict=True):
        for index, (label, curve) in enumerate(
            _curves(_tasks(case, measured.most_episodes)).items()
        ):
            for name, (scores, steps, at_bound) in curve.items():
                bound = (
                    {"Corrections at the bound": f"{at_bound / steps:.0%}"}
                    if "wide" in name
                    else {}
                )
                yield {"Case": case, "Controller": name} | figures(scores, _METRICS) | bound
            points = [[own.scores[name].mean() for own in curve.values()] for name in _METRICS[:2]]
            axes.plot(*points, "o-" if index % 2 else "o", color=colour(index), label=label, ms=5)
        for controller, marker in (("teacher", "x"), ("td3", "*")):
            paper, name = published.STRESS[case, controller], f"the paper's {controller}"
            axes.plot(
                paper["min_separation_m"], paper["all_success"] / 100, "k" + marker, label=name
            )
            cells = {METRICS[own].heading: as_published(own, paper[own]) for own in _METRICS}
            yield {"Case": case, "Controller": f"{name}, on its own map"} | cells
        axes.set(title=case, xlabel="mean least separation (m)")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].set_ylabel("episodes in which every UAV arrives")
    figure.axes[-1].legend(loc="lower left", frameon=False)
    figure.savefig(measured.folder / CURVE_FILE, dpi=80)


TABLES = [Table(passing_distance)]
