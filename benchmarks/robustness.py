"""The tables of flight under disturbance, and among intruders."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from matplotlib.ticker import PercentFormatter

from benchmarks.cells import Row, figures
from benchmarks.measurements import Measurements, Table, first_unseen_city
from uav_core.arrays import Records
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.settings import Settings
from uav_shield.hostile import HOSTILE
from uav_sim.analysis.scores import score_episodes
from uav_sim.engine.direct import DirectEngine
from uav_sim.evaluation.store import Variant
from uav_sim.report.figures import new_figure
from uav_sim.suites.catalogue import DISTURBED, SUITES
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.tasks import TaskSource
from uav_sim.views.colours import DANGER, colour

BOUNDS_FILE = "past-the-bounds.png"

_DEFAULT = Variant(DEFAULT_CONTROLLER, True)
_AMONG_INTRUDERS = [Variant("reference", False), Variant("reference", True), _DEFAULT]
_MULTIPLES = (1, 1.5, 2, 3, 5, 8)
_EXCEEDED = {
    "delay": "Delay",
    "loss": "Message loss",
    "position_error": "Position error",
    "wind": "Wind",
}
_SWEPT_EPISODES, _SWEPT_STEPS = 10, 1000


def _least_m(scores: Records, name: str) -> str:
    return f"{np.nanmin(scores[name]):.2f}"


def robustness(measured: Measurements) -> Iterator[Row]:
    for (name, city), case in product(first_unseen_city().items(), SUITES["robustness"]):
        if len(scores := measured.scores(city, "robustness", case.name, _DEFAULT)):
            yield (
                {"City": name, "Case": case.name}
                | figures(scores, ["uav_success", "collision", "airspace_violation"])
                | {"Least separation (m)": _least_m(scores, "min_separation_m")}
                | figures(scores, ["disturbed_time", "shield_share"])
            )


def intruders(measured: Measurements) -> Iterator[Row]:
    for case, variant in product(SUITES["intruder"], _AMONG_INTRUDERS):
        scores = measured.pooled("intruder", case.name, variant)
        yield (
            {"Case": case.name, "Controller": str(variant), "Episodes": f"{len(scores):,}"}
            | figures(scores, ["all_success", "intruder_collision", "building_collision"])
            | {"Nearest intruder (m)": _least_m(scores, "min_intruder_m")}
            | figures(scores, ["added_time"])
        )


def _sweep(episodes: int) -> dict[tuple[str, bool], list[Records]]:
    """Return the scores at each multiple, by what is exceeded and by whether all is hostile."""
    settings = Settings().changed({**DISTURBED, "world.max_steps": _SWEPT_STEPS})
    source = TaskSource(suite_mission("downtown", settings, "bounds"), 0, "test")
    drawn = [
        source.draw(c, range(episodes)) for c in SUITES["crowd"] if c.name in ("ring-16", "canyon")
    ]

    def flown(changes: dict[str, float], controller: str) -> Records:
        parts = []
        for tasks in drawn:
            mission = tasks.mission.but(settings=settings.changed(changes), controller=controller)
            totals = DirectEngine(mission, tasks.planner).fly(mission.spec.episodes, tasks.routes)
            parts.append(score_episodes(totals, tasks.alone_steps))
        return np.concatenate(parts)

    return {
        (name, is_hostile): [
            flown(
                {f"actual.{name}": multiple, "actual.aimed": is_hostile},
                HOSTILE[1] if is_hostile else DEFAULT_CONTROLLER,
            )
            for multiple in _MULTIPLES
        ]
        for name, is_hostile in product(_EXCEEDED, (False, True))
    }


def past_the_bounds(measured: Measurements) -> Iterator[Row]:
    swept = _sweep(min(_SWEPT_EPISODES, measured.most_episodes or _SWEPT_EPISODES))
    figure, hard_m = new_figure(13, 7.5), Settings().separation.hard_m
    panels = figure.subplots(3, len(_EXCEEDED), sharex=True, sharey="row")
    for (name, title), (apart, lost, arrived) in zip(_EXCEEDED.items(), panels.T, strict=True):
        row = {"Past its bound": title}
        for is_hostile, label in enumerate(("default controller", "chasers, with aimed errors")):
            own, style = swept[name, bool(is_hostile)], {"color": colour(is_hostile), "marker": "o"}
            least_m = [np.nanmin(scores["min_separation_m"]) for scores in own]
            crashed = [scores["uav_crashed"].mean() for scores in own]
            apart.plot(_MULTIPLES, least_m, label=label, **style)
            lost.plot(_MULTIPLES, crashed, **style)
            broken = (
                f"{m:g}×"
                for m, a, c in zip(_MULTIPLES, least_m, crashed, strict=True)
                if a < hard_m or c
            )
            row[f"First harm: {label}"] = next(broken, f"none up to {_MULTIPLES[-1]}×")
        arrived.plot(
            _MULTIPLES,
            [scores["uav_success"].mean() for scores in swept[name, False]],
            color=colour(0),
            marker="o",
        )
        apart.axhline(hard_m, color=DANGER, ls="--", lw=1, label="hard separation")
        apart.set(title=title, ylim=(0, 14))
        arrived.set(xlabel="multiple of its stated bound", ylim=(-0.03, 1.03))
        yield row
    labels = ("least separation (m)", "UAVs lost", f"UAVs that arrive in {_SWEPT_STEPS / 10:g} s")
    for axes, label in zip(panels[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    for axes in panels[1:, 0]:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    figure.savefig(measured.folder / BOUNDS_FILE, dpi=80)


TABLES = [
    Table(robustness, ["robustness"], [_DEFAULT]),
    Table(past_the_bounds),
    Table(intruders, ["intruder"], _AMONG_INTRUDERS),
]
