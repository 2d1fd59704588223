"""The tables of the learned policies. They fly stored weights, and train nothing."""

import json
from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks import published
from benchmarks.cells import Row, as_published, figures
from benchmarks.flying import BARE, case_names
from benchmarks.measurements import TRAININGS, Measurements, Table, cities
from uav_core.arrays import Records
from uav_sim.analysis.statistics import METRICS, differences, estimates, shown
from uav_sim.evaluation.store import Variant
from uav_sim.suites.catalogue import SUITES

_SEEDS = (0, 1, 2)
_BASELINES = [
    Variant(n, False) for n in ("reference", "teacher", "bc", "ddpg", "td3-no-walls", "td3")
]
_SHIELDED = [Variant(name, True) for name in ("teacher", "orca", "ddpg", "td3-no-walls", "td3")]
_AS_IN_THE_PAPER = [
    BARE,
    Variant("teacher", False),
    Variant("td3-paper", False),
    Variant("td3", True),
]


def _seed_controller(seed: int) -> str:
    """The seed that validation picked is not stored here: it is the built-in `td3`."""
    weights = TRAININGS / f"td3-seed{seed}.safetensors"
    return str(weights) if weights.exists() else "td3"


def _suite(measured: Measurements, suite: str, variant: Variant) -> Records:
    return np.concatenate([measured.pooled(suite, case, variant) for case in case_names(suite)])


def _share(name: str, scores: Records) -> str:
    return shown(name, estimates([scores])[name].value)


def _crashed_uavs(measured: Measurements, city: str, variant: Variant) -> int:
    return sum(
        round(
            measured.scores(city, "crowd", case.name, variant)["uav_crashed"].sum()
            * case.family.size
        )
        for case in SUITES["crowd"]
    )


def unshielded(measured: Measurements) -> Iterator[Row]:
    controllers = {"teacher": "teacher"} | {f"td3, seed {n}": _seed_controller(n) for n in _SEEDS}
    variants = {name: Variant(controller, False) for name, controller in controllers.items()}
    for (name, city), (controller, variant) in product(cities().items(), variants.items()):
        row = {"City": name, "Controller": controller}
        for case in case_names("stress"):
            scores = measured.scores(city, "stress", case, variant)
            row[f"All arrive, {case}"] = _share("all_success", scores)
            row[f"Building collision, {case}"] = _share("building_collision", scores)
        yield row | {"UAVs lost in crowds": f"{_crashed_uavs(measured, city, variant):,}"}


def _difference(name: str, scores: Records, baseline: Records) -> str:
    value, low, high = (100 * figure for figure in differences([scores], [baseline])[name])
    return f"{value:+.2f} ({low:+.2f} to {high:+.2f})"


def shielded(measured: Measurements) -> Iterator[Row]:
    teacher, policy = Variant("teacher", True), Variant("td3", True)
    for (name, city), suite in product(cities().items(), ("stress", "crowd")):
        for case in case_names(suite):
            own, other = (measured.scores(city, suite, case, v) for v in (policy, teacher))
            if len(own):
                row = {"City": name, "Case": case}
                for metric in ("added_time", "shield_share"):
                    row[f"{METRICS[metric].heading}, teacher"] = _share(metric, other)
                    row[f"{METRICS[metric].heading}, td3 less that (points)"] = _difference(
                        metric, own, other
                    )
                yield row


def seeds(measured: Measurements) -> Iterator[Row]:
    teacher = Variant("teacher", True)
    for seed in _SEEDS:
        variant = Variant(_seed_controller(seed), True)
        for suite in ("stress", "crowd"):
            own, other = _suite(measured, suite, variant), _suite(measured, suite, teacher)
            yield (
                {"Seed": str(seed), "Suite": suite}
                | figures(own, ["all_success", "collision"])
                | {
                    f"{METRICS[metric].heading}, less the teacher's (points)": _difference(
                        metric, own, other
                    )
                    for metric in ("added_time", "shield_share")
                }
            )


def training(measured: Measurements) -> Iterator[Row]:
    runs = {f"td3, seed {n}": (f"td3-seed{n}", _seed_controller(n)) for n in _SEEDS}
    runs |= {name: (name, name) for name in ("ddpg", "td3-no-walls", "bc")}
    for name, (file, controller) in runs.items():
        result = json.loads((TRAININGS / f"{file}.json").read_bytes())
        losses = [row["critic"] for row in result["losses"] if "critic" in row]
        yield (
            {"Training": name + (" (shipped)" if controller == "td3" else "")}
            | figures(_suite(measured, "stress", Variant(controller, False)), published.TRAINING)
            | {
                "Critic loss": f"{np.mean(losses):.3f}" if losses else "–",
                "Skipped updates": str(result["skipped_updates"]),
                "Validation score": f"{result['best']['score']:.3f}",
                "Minutes": f"{result['elapsed_s'] / 60:.0f}",
            }
        )
    paper = {METRICS[n].heading: as_published(n, value) for n, value in published.TRAINING.items()}
    yield {
        "Training": "the paper",
        **paper,
        "Critic loss": str(published.TRAINING_CRITIC_LOSS),
        "Skipped updates": "0",
    }


def baselines(measured: Measurements) -> Iterator[Row]:
    for variant in _BASELINES:
        row = {"Controller": variant.controller}
        row["All arrive, nominal"] = _share("all_success", _suite(measured, "nominal", variant))
        for case in case_names("stress"):
            row[f"All arrive, {case}"] = _share(
                "all_success", measured.pooled("stress", case, variant)
            )
        row["Building collision, head-on"] = _share(
            "building_collision", measured.pooled("stress", "head-on", variant)
        )
        for case in case_names("crowd"):
            row[f"UAVs lost, {case}"] = _share(
                "uav_crashed", measured.pooled("crowd", case, variant)
            )
        yield row


def shielded_baselines(measured: Measurements) -> Iterator[Row]:
    for variant in _SHIELDED:
        row = {"Controller": variant.controller}
        for suite, metric in product(
            ("stress", "crowd"), ("uav_success", "added_time", "shield_share")
        ):
            row[f"{METRICS[metric].heading}, {suite}"] = _share(
                metric, _suite(measured, suite, variant)
            )
        yield row


def paper_preset(measured: Measurements) -> Iterator[Row]:
    names = ["all_success", "uav_collision", "building_collision", "hard_safe", "min_separation_m"]
    for suite, table in (("nominal", published.NOMINAL), ("stress", published.STRESS)):
        for case, variant in product(case_names(suite), _AS_IN_THE_PAPER):
            scores = measured.scores("astana", suite, case, variant, "paper")
            paper = (
                None if variant.shield else table[case, variant.controller.removesuffix("-paper")]
            )
            yield {"Case": case, "Controller": str(variant)} | figures(scores, names, paper)


def _with_teacher(shield: bool) -> list[Variant]:
    return [Variant(name, shield) for name in ("teacher", *map(_seed_controller, _SEEDS))]


TABLES = [
    Table(unshielded, ["stress", "crowd"], _with_teacher(False)),
    Table(shielded, ["stress", "crowd"], [Variant("teacher", True), Variant("td3", True)]),
    Table(seeds, ["stress", "crowd"], _with_teacher(True)),
    Table(training, ["stress"], [*_with_teacher(False), *_BASELINES]),
    Table(baselines, ["nominal", "stress", "crowd"], _BASELINES),
    Table(shielded_baselines, ["stress", "crowd"], _SHIELDED),
    Table(paper_preset, ["nominal", "stress"], _AS_IN_THE_PAPER, "paper"),
]
