"""A training's report, with its learning curves, and its summary for the terminal."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from tabulate import tabulate

from uav_residual_policy.learning.loop import Training
from uav_sim.colours import colour
from uav_sim.evaluation.statistics import METRICS, shown
from uav_sim.report.figures import data_uri, new_figure
from uav_sim.report.pages import PAGE_FILE, write_page
from uav_sim.report.tables import write_json
from uav_sim.training.plan import Plan

_SHOWN = [
    f"{suite}/{figure}"
    for suite, arrivals in (("stress", "all_success"), ("crowd", "uav_success"))
    for figure in (f"unshielded/{arrivals}", "shielded/added_time", "shielded/shield_share")
]


def _title(name: str) -> str:
    suite, shield, metric = name.split("/")
    return f"{METRICS[metric].heading}: {suite}, {shield}"


def _rows(best: dict[str, float], teacher: dict[str, float]) -> list[list[str]]:
    rows = [
        [_title(name), *(shown(name.split("/")[-1], figures[name]) for figures in (best, teacher))]
        for name in _SHOWN
        if name in best
    ]
    return [*rows, ["Score", f"{best['score']:.3f}", f"{teacher['score']:.3f}"]]


def summary(best: dict[str, float], teacher: dict[str, float]) -> str:
    headings = ["On the validation tasks", f"Update {best['updates']:,}", "Teacher"]
    return tabulate(
        _rows(best, teacher), headings, disable_numparse=True, colalign=("left", "right", "right")
    )


def _draw(axes: Axes, history: list[dict[str, float]], name: str, title: str, marker: str) -> None:
    points = [(figures["updates"], figures[name]) for figures in history if name in figures]
    axes.plot(*zip(*points, strict=True), color=colour(0), marker=marker, label="policy")
    axes.set(title=title, xlabel="updates")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _curves(training: Training, teacher: dict[str, float]) -> Figure:
    names = [name for name in (*_SHOWN, "score") if name in teacher]
    losses = [name for name in ("cloning", "critic") if any(name in row for row in training.losses)]
    rows = -(-(len(names) + len(losses)) // 3)
    figure = new_figure(12, 3 * rows)
    panels = (figure.add_subplot(rows, 3, place) for place in range(1, 3 * rows + 1))
    for name, axes in zip(names, panels, strict=False):
        _draw(axes, training.validations, name, "Score" if name == "score" else _title(name), ".")
        axes.axhline(teacher[name], color=colour(1), ls="--", label="teacher")
        axes.axvline(training.best["updates"], color="grey", ls=":", label="the policy kept")
        if name == "score":
            axes.legend(frameon=False)
        else:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    for name, axes in zip(losses, panels, strict=False):
        _draw(axes, training.losses, name, f"{name.capitalize()} loss", "")
    return figure


def write_training(folder: Path, plan: Plan, training: Training, teacher: dict[str, float]) -> None:
    rows, curves = _rows(training.best, teacher), data_uri(_curves(training, teacher))
    write_page(
        folder / PAGE_FILE,
        "training.html",
        plan=plan,
        training=training,
        rows=rows,
        curves=curves,
        credit="",
    )
    document = {
        **plan.model_dump(mode="json", include={"algorithm", "preset", "seed", "offline"}),
        "updates": training.validations[-1]["updates"],
        "elapsed_s": training.elapsed_s,
        "skipped_updates": training.skipped_updates,
        "best": training.best,
        "teacher": teacher,
        "validations": training.validations,
        "losses": training.losses,
    }
    write_json(folder / "result.json", document)
