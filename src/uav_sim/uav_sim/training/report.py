"""A training's report, with its learning curves, and its summary for the terminal."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from tabulate import tabulate

from uav_learning.training.loop import POLICY_FILE, Training
from uav_sim.analysis.statistics import METRICS, shown
from uav_sim.report.figures import PANEL_IN, data_uri, new_figure
from uav_sim.report.pages import PAGE_FILE, write_page
from uav_sim.report.tables import write_json
from uav_sim.training.plan import TrainingPlan
from uav_sim.views.colours import colour

Figures = dict[str, float]  # their names end in a metric's, after a slash
Titles = dict[str, str]  # of the figures that are shown


def _metric(name: str) -> str:
    return name.rpartition("/")[2]


def _rows(titles: Titles, columns: list[Figures]) -> list[list[str]]:
    rows = [[t, *(shown(_metric(n), own[n]) for own in columns)] for n, t in titles.items()]
    return [*rows, ["Score", *(f"{own['score']:.3f}" for own in columns)]]


def _draw(axes: Axes, history: list[Figures], name: str, title: str, marker: str) -> None:
    points = [(figures["updates"], figures[name]) for figures in history if name in figures]
    axes.plot(*zip(*points, strict=True), color=colour(0), marker=marker, label="policy")
    axes.set(title=title, xlabel="updates")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _curves(training: Training, titles: Titles, teacher: Figures) -> list[Figure]:
    titles = {**titles, "score": "Score"}
    losses = [name for name in ("cloning", "critic") if any(name in row for row in training.losses)]
    figures = [new_figure(PANEL_IN, 0.7 * PANEL_IN) for _ in (*titles, *losses)]
    panels = (figure.subplots() for figure in figures)
    for (name, title), axes in zip(titles.items(), panels, strict=False):
        _draw(axes, training.validations, name, title, ".")
        if teacher:
            axes.axhline(teacher[name], color=colour(1), ls="--", label="teacher")
        axes.axvline(training.best["updates"], color="grey", ls=":", label="the policy kept")
        if name == "score":
            axes.legend(frameon=False)
        elif METRICS[_metric(name)].kind != "amount":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    for name, axes in zip(losses, panels, strict=False):
        _draw(axes, training.losses, name, f"{name.capitalize()} loss", "")
    return figures


def write_training(
    folder: Path,
    plan: TrainingPlan,
    training: Training,
    titles: Titles,
    teacher: Figures,
    **more: object,
) -> None:
    """Write a training's report and result.json, and print its summary.

    `titles` names the figures to show. `teacher` holds the teacher's figures, and is empty for a
    learner that has none. `more` goes into result.json.
    """
    columns = {f"Update {training.best['updates']:,}": training.best, "Teacher": teacher}
    columns = {heading: figures for heading, figures in columns.items() if figures}
    rows = _rows(titles, list(columns.values()))
    write_page(
        folder / PAGE_FILE,
        "training.html",
        plan=plan,
        training=training,
        headings=list(columns),
        rows=rows,
        curves=list(map(data_uri, _curves(training, titles, teacher))),
        credit="",
    )
    document = {
        **plan.model_dump(mode="json", include={"algorithm", "preset", "seed", "offline"}),
        "updates": training.validations[-1]["updates"],
        "elapsed_s": training.elapsed_s,
        "skipped_updates": training.skipped_updates,
        **more,
        "best": training.best,
        "teacher": teacher,
        "validations": training.validations,
        "losses": training.losses,
    }
    write_json(folder / "result.json", document)
    headings, alignments = ["On the validation tasks", *columns], ["right"] * len(columns)
    print(tabulate(rows, headings, disable_numparse=True, colalign=["left", *alignments]))
    print_places(folder)


def print_places(folder: Path) -> None:
    """Print the paths of a training's policy and report."""
    print(f"Policy: {folder / POLICY_FILE}\nReport: {folder / PAGE_FILE}")
