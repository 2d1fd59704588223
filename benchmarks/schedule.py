"""The tables of APF-MADDPG and its baselines. They fly stored weights, and train nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from benchmarks import arena_rules, published
from benchmarks.cells import Row, cell, figures
from benchmarks.learners import ABLATIONS
from benchmarks.measurements import (
    SEEDS,
    Measurements,
    Table,
    each_seed,
    result_of,
    stored,
    unseen_cities,
)
from uav_core.arrays import Records
from uav_marl.algorithms import RECIPES
from uav_sim.analysis.statistics import METRICS, estimates, shown
from uav_sim.evaluation.store import Variant
from uav_sim.report.figures import new_figure
from uav_sim.suites.arena import FLEETS, PAPER_FLEETS
from uav_sim.suites.catalogue import SCHEDULE, SCHEDULE_3D
from uav_sim.views.colours import colour

CURVES_FILE = "learning-curves.png"
OF_THE_PAPER = [
    "uav_success",
    "uav_crashed",
    "elongation",
    "flight_steps",
    "reward",
    "threat_steps",
]

_LARGER_FLEETS = FLEETS[len(PAPER_FLEETS) :]
_SHIPPED = [Variant("apf-maddpg", shield) for shield in (False, True)]
_PLANNED = [
    Variant("reference", True),
    Variant("ddpg", True),
    Variant("orca", False),
    Variant("orca", True),
]
_IN_3D = {
    "blind flight along the route": [Variant("reference", False)],
    **{name: [Variant(name, False)] for name in ("teacher", "orca", "ddpg")},
    **{f"apf-maddpg, seed {n}": [own] for n, own in enumerate(each_seed("apf-maddpg-3d"))},
    "apf-maddpg, all three": each_seed("apf-maddpg-3d"),
    "apf-maddpg + shield": [_SHIPPED[1]],
}


def _rule(rule: type) -> Variant:
    return Variant(f"{arena_rules.__file__}:{rule.__name__}", False)


UNLEARNED = {
    "blind flight": _rule(arena_rules.Straight),
    "no-learning rule": _rule(arena_rules.FilteredLeastFreeTurn),
}
_HALF_RULES = {
    "its barrier filter alone": _rule(arena_rules.FilteredStraight),
    "its least free turn alone": _rule(arena_rules.LeastFreeTurn),
}


def trained(label: str) -> Variant:
    return stored(f"{SCHEDULE}/{label}")


def learning_of(label: str) -> Any:
    return result_of(f"{SCHEDULE}/{label}")


def _labels(algorithm: str) -> list[str]:
    return [f"{algorithm}-seed{seed}" for seed in SEEDS]


def flown(
    measured: Measurements,
    variants: Sequence[Variant],
    sizes: Sequence[int] = PAPER_FLEETS,
    preset: str | None = None,
) -> Records:
    return np.concatenate(
        [measured.scores("", SCHEDULE, str(n), v, preset) for v in variants for n in sizes]
    )


def _compared(
    measured: Measurements, variants: Sequence[Variant], paper: dict[str, float] | None = None
) -> Row:
    paper, row = paper or {}, {}
    for size in PAPER_FLEETS:
        own = paper if size == PAPER_FLEETS[0] else {}
        (row[f"All arrive, {size}"],) = figures(
            flown(measured, variants, [size]), ["all_success"], own
        ).values()
    return row | figures(flown(measured, variants, PAPER_FLEETS[:1]), OF_THE_PAPER, paper)


def schedule(measured: Measurements) -> Iterator[Row]:
    names = ["all_success", "uav_success", "in_time", "collision", "elongation", "flight_steps"]
    names += ["threat_steps", "departure_delay_s", "inference_ms"]
    for name, variant in (UNLEARNED | {str(own): own for own in _SHIPPED}).items():
        for size in FLEETS:
            paper = published.FLEET_SIZES.get((str(size),)) if variant == _SHIPPED[0] else None
            row = {"Controller": name, "UAVs": str(size)}
            yield row | figures(flown(measured, [variant], [size]), names, paper)


def learners(measured: Measurements) -> Iterator[Row]:
    for name, variant in (UNLEARNED | _HALF_RULES).items():
        yield {"Controller": name} | _compared(measured, [variant])
    for name in RECIPES:
        variants = list(map(trained, _labels(name)))
        yield {"Controller": name} | _compared(measured, variants, published.LEARNERS[name,])
    for variant in _PLANNED:
        yield {"Controller": f"planner, {variant}"} | _compared(measured, [variant])


def larger_fleets(measured: Measurements) -> Iterator[Row]:
    rows = {name: [variant] for name, variant in UNLEARNED.items()}
    for name, variants in (rows | {n: list(map(trained, _labels(n))) for n in RECIPES}).items():
        row = {"Controller": name}
        for size in _LARGER_FLEETS:
            scores = flown(measured, variants, [size])
            each = " / ".join(cell("uav_crashed", flown(measured, [v], [size])) for v in variants)
            row[f"UAVs lost, {size}"] = cell("uav_crashed", scores) + f" ({each})" * (
                len(variants) > 1
            )
            row[f"All arrive, {size}"] = cell("all_success", scores)
            row[f"In time, {size}"] = cell("in_time", scores)
        yield row


def schedule_3d(measured: Measurements) -> Iterator[Row]:
    names = ["all_success", "uav_crashed", "uav_collision", "building_collision"]
    names += ["intruder_collision", "in_time", "added_time"]
    for name, variants in _IN_3D.items():
        scores = measured.in_unseen_cities(SCHEDULE_3D, ["10"], variants)
        yield {"Controller": name} | figures(scores, names)


def converged(label: str) -> str:
    episodes = learning_of(label)["episodes_to_converge"]
    return "never" if episodes is None else f"{episodes:,}"


def learner_seeds(measured: Measurements) -> Iterator[Row]:
    _draw_curves().savefig(measured.folder / CURVES_FILE, dpi=80)
    for name in RECIPES:
        labels = _labels(name)
        row = {"Learner": name, "Episodes to converge": " / ".join(map(converged, labels))}
        row["Updates"] = f"{np.mean([learning_of(label)['updates'] for label in labels]):,.0f}"
        by_seed = [
            estimates([flown(measured, [trained(label)], PAPER_FLEETS[:1])]) for label in labels
        ]
        for metric in ("reward", "all_success", "uav_success", "flight_steps"):
            values = [own[metric].value for own in by_seed]
            low, high = np.quantile(values, [0.25, 0.75])
            spread = np.std(values, ddof=1) / np.mean(values)
            row[f"{METRICS[metric].heading}: IQR, CV"] = (
                f"{shown(metric, high - low)}, {spread:.2%}"
            )
        yield row


def ablations(measured: Measurements) -> Iterator[Row]:
    trainings = {label: trained(label) for label in ("apf-maddpg-seed0", *ABLATIONS)}
    for label, variant in (UNLEARNED | trainings).items():
        scores = flown(measured, [variant])
        success = (shown("all_success", value) for value in estimates([scores])["all_success"])
        row = {"Controller": label, "All arrive": "{} ({} to {})".format(*success)}
        row |= figures(scores, ["uav_crashed", "elongation", "threat_steps"])
        if label in trainings:
            row["Episodes to converge"] = converged(label)
            row["Rollbacks"] = str(learning_of(label)["validations"][-1]["rollbacks"])
        yield row


def _draw_curves() -> Any:
    figure = new_figure(13, 4.6)
    groups = (
        {name: _labels(name) for name in RECIPES},
        {label: [label] for label in ("apf-maddpg-seed0", *ABLATIONS)},
    )
    titles = ("The seven learners: each of three seeds", "Ablations: one seed")
    for axes, group, title in zip(figure.subplots(1, 2, sharey=True), groups, titles, strict=True):
        for index, (name, labels) in enumerate(group.items()):
            for label in labels:
                points = [
                    (v["elapsed_s"], v["all/all_success"])
                    for v in learning_of(label)["validations"]
                ]
                axes.plot(
                    *np.transpose(points),
                    color=colour(index),
                    lw=1.2,
                    label=name if label == labels[0] else "",
                )
        axes.set(title=title, xlabel="processor time (s)", xscale="log", ylim=(-0.02, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="center right", frameon=False)
    figure.axes[0].set_ylabel("validation episodes in which every UAV arrives")
    return figure


PAPER_CASES = list(map(str, PAPER_FLEETS))
_SEEDED = [trained(label) for name in RECIPES for label in _labels(name)]
TABLES = [
    Table(schedule, [SCHEDULE], [*UNLEARNED.values(), *_SHIPPED]),
    Table(learners, [SCHEDULE], [*_HALF_RULES.values(), *_SEEDED, *_PLANNED], cases=PAPER_CASES),
    Table(larger_fleets, [SCHEDULE], _SEEDED),
    Table(schedule_3d, [SCHEDULE_3D], [own[0] for own in _IN_3D.values()], places=unseen_cities),
    Table(learner_seeds, [SCHEDULE], _SEEDED, cases=PAPER_CASES),
    Table(ablations, [SCHEDULE], list(map(trained, ABLATIONS)), cases=PAPER_CASES),
]
