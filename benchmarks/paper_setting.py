"""The seven learners in the APF-MADDPG paper's own setting, `--preset paper`."""

from collections.abc import Iterator, Sequence

from matplotlib.ticker import PercentFormatter

from benchmarks import published
from benchmarks.cells import Row, cell, figures
from benchmarks.learners import PAPER_ABLATIONS, TWO_HOURS
from benchmarks.measurements import SEEDS, TRAININGS, Measurements, Table
from benchmarks.schedule import OF_THE_PAPER, UNLEARNED, converged, flown, learning_of, trained
from uav_marl.algorithms import RECIPES
from uav_sim.evaluation.store import Variant
from uav_sim.report.figures import new_figure
from uav_sim.suites.catalogue import SCHEDULE
from uav_sim.views.colours import colour

CURVES_FILE = "paper-setting.png"


def _stored(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if (TRAININGS / SCHEDULE / f"{label}.json").exists()]


_ROWS = {name: _stored([f"paper-{name}-seed{seed}" for seed in SEEDS]) for name in RECIPES}
_ROWS |= {own.removeprefix("paper-"): _stored([own]) for own in (TWO_HOURS, *PAPER_ABLATIONS)}
_ROWS = {name: labels for name, labels in _ROWS.items() if labels}


def _figures(measured: Measurements, variants: list[Variant], paper: dict[str, float]) -> Row:
    five = flown(measured, variants, [5], "paper")
    return figures(five, ["all_success", *OF_THE_PAPER], paper) | {
        "All arrive, 10": cell("all_success", flown(measured, variants, [10], "paper")),
        "All arrive, random discs": cell("all_success", flown(measured, variants, [5])),
    }


def paper_setting(measured: Measurements) -> Iterator[Row]:
    _draw_curves(measured)
    for name, variant in UNLEARNED.items():
        yield {"Controller": name} | _figures(measured, [variant], {})
    for name, labels in _ROWS.items():
        variants = list(map(trained, labels))
        each = (cell("all_success", flown(measured, [own], [5], "paper")) for own in variants)
        yield (
            {"Controller": name}
            | _figures(measured, variants, published.LEARNERS.get((name,), {}))
            | {
                "All arrive, by seed": " / ".join(each),
                "Episodes to converge": " / ".join(map(converged, labels)),
            }
        )


def _draw_curves(measured: Measurements) -> None:
    figure = new_figure(9, 4.6)
    axes = figure.subplots()
    for index, (name, labels) in enumerate(_ROWS.items()):
        for label in labels:
            points = [
                (v["episodes"], v["5/all_success"]) for v in learning_of(label)["validations"]
            ]
            style, shown = "-" if name in RECIPES else "--", name * (label == labels[0])
            axes.plot(*zip(*points, strict=True), style, color=colour(index), lw=1.2, label=shown)
    axes.set(xlabel="training episodes", ylabel="validation: all five arrive", xscale="log")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(measured.folder / CURVES_FILE, dpi=80)


_VARIANTS = [*UNLEARNED.values(), *(trained(own) for labels in _ROWS.values() for own in labels)]
TABLES = [Table(paper_setting, [SCHEDULE], _VARIANTS, "paper")]
