"""The tables of APF-MADDPG and its baselines. They fly stored weights, and train nothing."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from benchmarks import arena_rules, published
from benchmarks.cells import Row, figures
from benchmarks.learners import ABLATIONS, SEEDS
from benchmarks.measurements import TRAININGS, Measurements, Table
from uav_core.arrays import Records
from uav_core.plugins.weights import SUFFIX
from uav_marl.algorithms import RECIPES
from uav_sim.analysis.statistics import METRICS, estimates, shown
from uav_sim.evaluation.store import Variant
from uav_sim.report.figures import new_figure
from uav_sim.suites.arena import FLEETS
from uav_sim.suites.catalogue import SCHEDULE
from uav_sim.views.colours import colour

CURVES_FILE = "learning-curves.png"

_SHIPPED = [Variant("apf-maddpg", shield) for shield in (False, True)]
_PLANNED = [
    Variant("reference", True),
    Variant("ddpg", True),
    Variant("orca", False),
    Variant("orca", True),
]
_RULES = {
    description: Variant(f"{arena_rules.__file__}:{rule.__name__}", False)
    for description, rule in (
        ("straight at the goal, barrier filter", arena_rules.FilteredStraight),
        ("least free turn", arena_rules.LeastFreeTurn),
        ("least free turn, barrier filter", arena_rules.FilteredLeastFreeTurn),
    )
}
_OF_THE_PAPER = [
    "uav_success",
    "uav_crashed",
    "elongation",
    "flight_steps",
    "reward",
    "threat_steps",
]


def _stored(label: str) -> Variant:
    return Variant(str(TRAININGS / SCHEDULE / f"{label}{SUFFIX}"), False)


def _labels(algorithm: str) -> list[str]:
    return [f"{algorithm}-seed{seed}" for seed in SEEDS]


def _result(label: str) -> Any:
    return json.loads((TRAININGS / SCHEDULE / f"{label}.json").read_bytes())


def _flown(
    measured: Measurements, variants: Sequence[Variant], sizes: Sequence[int] = FLEETS
) -> Records:
    return np.concatenate(
        [measured.scores("", SCHEDULE, str(n), v) for v in variants for n in sizes]
    )


def _compared(
    measured: Measurements, variants: Sequence[Variant], paper: dict[str, float] | None = None
) -> Row:
    paper, row = paper or {}, {}
    for size in FLEETS:
        (cell,) = figures(
            _flown(measured, variants, [size]), ["all_success"], paper if size == FLEETS[0] else {}
        ).values()
        row[f"All arrive, {size}"] = cell
    return row | figures(_flown(measured, variants, FLEETS[:1]), _OF_THE_PAPER, paper)


def schedule(measured: Measurements) -> Iterator[Row]:
    names = ["all_success", "uav_success", "collision", "elongation", "flight_steps", "reward"]
    names += ["threat_steps", "departure_delay_s", "inference_ms"]
    for variant in _SHIPPED:
        for size in FLEETS:
            paper = None if variant.shield else published.FLEET_SIZES[str(size),]
            row = {"UAVs": str(size), "Shield": "on" if variant.shield else "off"}
            yield row | figures(_flown(measured, [variant], [size]), names, paper)


def learners(measured: Measurements) -> Iterator[Row]:
    for name in RECIPES:
        variants = [_stored(label) for label in _labels(name)]
        yield {"Controller": name} | _compared(measured, variants, published.LEARNERS[name,])
    for variant in _PLANNED:
        yield {"Controller": f"planner, {variant}"} | _compared(measured, [variant])


def without_learning(measured: Measurements) -> Iterator[Row]:
    for name, variant in {**_RULES, "apf-maddpg": _SHIPPED[0]}.items():
        yield {"Controller": name} | _compared(measured, [variant])


def _converged(label: str) -> str:
    episodes = _result(label)["episodes_to_converge"]
    return "never" if episodes is None else f"{episodes:,}"


def learner_seeds(measured: Measurements) -> Iterator[Row]:
    _draw_curves().savefig(measured.folder / CURVES_FILE, dpi=80)
    for name in RECIPES:
        labels = _labels(name)
        row = {"Learner": name, "Episodes to converge": " / ".join(map(_converged, labels))}
        row["Updates"] = f"{np.mean([_result(label)['updates'] for label in labels]):,.0f}"
        by_seed = [estimates([_flown(measured, [_stored(label)], FLEETS[:1])]) for label in labels]
        for metric in ("reward", "all_success", "uav_success", "flight_steps"):
            values = [own[metric].value for own in by_seed]
            low, high = np.quantile(values, [0.25, 0.75])
            spread = np.std(values, ddof=1) / np.mean(values)
            row[f"{METRICS[metric].heading}: IQR, CV"] = (
                f"{shown(metric, high - low)}, {spread:.2%}"
            )
        yield row


def ablations(measured: Measurements) -> Iterator[Row]:
    for label in ("apf-maddpg-seed0", *ABLATIONS):
        scores, last = _flown(measured, [_stored(label)]), _result(label)["validations"][-1]
        success = estimates([scores])["all_success"]
        yield {
            "Training": label,
            "All arrive": "{} ({} to {})".format(
                *(shown("all_success", value) for value in success)
            ),
            **figures(scores, ["uav_crashed", "elongation", "threat_steps"]),
            "Episodes to converge": _converged(label),
            "Rollbacks": str(last["rollbacks"]),
        }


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
                    (v["elapsed_s"], v["all/all_success"]) for v in _result(label)["validations"]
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


_SEEDED = [_stored(label) for name in RECIPES for label in _labels(name)]
TABLES = [
    Table(schedule, [SCHEDULE], _SHIPPED),
    Table(without_learning, [SCHEDULE], [*_RULES.values(), _SHIPPED[0]]),
    Table(learners, [SCHEDULE], [*_SEEDED, *_PLANNED]),
    Table(learner_seeds, [SCHEDULE], _SEEDED),
    Table(ablations, [SCHEDULE], [_stored(label) for label in ABLATIONS]),
]
