"""An evaluation's folder with its HTML report, and its summary for the terminal."""

import math
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from uav_core import __version__
from uav_core.bag.reader import Bag
from uav_sim.analysis.playback import playbacks
from uav_sim.analysis.scores import SCORE
from uav_sim.analysis.statistics import METRICS, shown
from uav_sim.engine.recording import record
from uav_sim.evaluation.charts import write_charts
from uav_sim.evaluation.labels import MEANS, intervals_in_words
from uav_sim.evaluation.latex import write_latex
from uav_sim.evaluation.overlay import overlay
from uav_sim.evaluation.pooling import figures_of
from uav_sim.evaluation.ranking import failed_count, failed_episodes, least_separation_m, ranking
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.seeds import Pass
from uav_sim.evaluation.store import Key, Scores, Variant
from uav_sim.evaluation.tables import comparison_rows, episode_rows, seed_rows, table_rows
from uav_sim.report.pages import PAGE_FILE, packed, write_page
from uav_sim.report.replay_page import ReplayPage
from uav_sim.report.tables import write_csv, write_json

# Returns the command line that flies a case's episode in a variant, with any task seed.
EpisodeCommand = Callable[[str, int, Variant, int | None], str]

_MOST_FLOWN_AGAIN = 500  # flights; larger episodes get no picture, since that takes minutes
_MOST_FAILURES_LISTED = 5000  # of each case and variant
_SAFETY = list(METRICS)[: list(METRICS).index("final_error_m")]
_QUALITY = list(METRICS)[len(_SAFETY) : list(METRICS).index("elongation")]
_FURTHER = list(METRICS)[len(_SAFETY) + len(_QUALITY) :]
_COMPARED = (
    "all_success",
    "collision",
    "hard_safe",
    "added_time",
    "control_effort",
    "shield_share",
)
_SUMMARISED = (
    "all_success",
    "uav_collision",
    "building_collision",
    "intruder_collision",
    "hard_safe",
    "added_time",
)


class _Worst(NamedTuple):
    """A row's worst episode, and the place of its replay if it has one."""

    flown: Pass
    number: int
    page: str = ""


def _worst_episode(scores: Scores, key: Key) -> _Worst:
    passes = scores.seeds.passes(key[1].controller)
    worst, among = np.empty(0, SCORE), passes[0]
    for flown in passes:
        for block in scores.blocks(key, [flown]):
            own = np.concatenate([worst, block])
            keys = (-np.nan_to_num(own["added_time"]), own["hard_safe"], own["uav_success"])
            first = np.lexsort(keys)[:1]
            worst, among = own[first], among if first[0] < len(worst) else flown
    return _Worst(among, int(worst["episode"][0]))


def _with_replay(folder: Path, row: int, evaluation: Evaluation, key: Key, worst: _Worst) -> _Worst:
    """Fly an episode again, and write its page."""
    (case,) = (case for case in evaluation.cases if case.name == key[0])
    tasks = evaluation.source_of(worst.flown.task_seed).draw(case, [worst.number])
    with tempfile.TemporaryDirectory() as scratch:
        mission = tasks.mission.but(engine="direct", **key[1].flown_in(worst.flown)._asdict())
        record(mission, Path(scratch), domain_id=0, routes=tasks.routes)
        page = ReplayPage(next(playbacks(Bag(Path(scratch)))))
    place = f"replays/{row}.html"
    (folder / place).parent.mkdir(exist_ok=True)
    title = f"{case.name}, episode {worst.number}{_seed_words(worst.flown)}"
    page.write(folder / place, "replay.html", title)
    return worst._replace(page=place)


def _seed_words(flown: Pass) -> str:
    seeds = {"task": flown.task_seed, "training": flown.training_seed}
    return "".join(f", {kind} seed {seed}" for kind, seed in seeds.items() if seed is not None)


def _failures(
    scores: Scores, command: EpisodeCommand, replays: dict[Key, _Worst]
) -> Iterator[dict[str, Any]]:
    """Yield a row for each failed episode, with its command, and its replay if it has one."""
    for (case, variant), worst in replays.items():
        failed = failed_episodes(scores, (case, variant))
        for flown, number, what in islice(failed, _MOST_FAILURES_LISTED):
            yield {
                "case": case,
                "variant": f"{variant}{_seed_words(flown)}",
                "episode": number,
                "what": what,
                "command": command(case, number, variant.flown_in(flown), flown.task_seed),
                "page": worst.page * ((flown, number) == worst[:2]),
            }


def write_evaluation(
    folder: Path,
    title: str,
    evaluation: Evaluation,
    scores: Scores,
    command: EpisodeCommand,
    left_out: list[str],
) -> None:
    """Write the tables, the report with its replays, and result.json.

    `left_out` gives the reason for each case that was not flown.
    """
    rows, comparisons, seeds = table_rows(scores), comparison_rows(scores), seed_rows(scores)
    write_csv(folder / "table.csv", rows)
    write_csv(folder / "episodes.csv", episode_rows(scores))
    if seeds:
        write_csv(folder / "seeds.csv", seeds)
    known = [name for name in METRICS if any(row[name] is not None for row in rows)]
    notes = intervals_in_words(scores.seeds, (own.controller for own in evaluation.variants))
    write_latex(folder, rows, known, notes)
    small = {case.name: case for case in evaluation.cases if case.family.size <= _MOST_FLOWN_AGAIN}
    families = dict.fromkeys(case.family for case in small.values())
    groups = [[case for case in evaluation.cases if case.family == family] for family in families]
    replays = {key: _worst_episode(scores, key) for key in scores.keys}
    for row, key in enumerate(scores.keys, start=1):
        if key[0] in small:
            replays[key] = _with_replay(folder, row, evaluation, key, replays[key])
    write_page(
        folder / PAGE_FILE,
        "evaluation.html",
        title=title,
        evaluation=evaluation,
        credit=evaluation.base.city.credit,
        left_out=left_out,
        rows=rows,
        comparisons=comparisons,
        metrics=MEANS,
        notes=notes,
        charts=write_charts(folder, rows, seeds, known, notes),
        known=known,
        columns={
            "safety": [name for name in _SAFETY if name in known],
            "quality": [name for name in _QUALITY if name in known],
            "further": [name for name in _FURTHER if name in known],
            "compared": _COMPARED,
        },
        shown=lambda name, value, sign="": shown(name, math.nan if value is None else value, sign),
        ranking=ranking(scores),
        failed=[failed_count(scores, key) for key in scores.keys],
        least_m=[least_separation_m(scores, key) for key in scores.keys],
        failures=packed(list(_failures(scores, command, replays))),
        most_failures=_MOST_FAILURES_LISTED,
        overlays=[(cases[0].family, overlay(evaluation, cases, 0)) for cases in groups],
        commands=[
            (case, v, command(case, own.number, v.flown_in(own.flown), own.flown.task_seed))
            for (case, v), own in replays.items()
        ],
        replays=list(replays.values()),
    )
    about = {"version": __version__, "title": title, "engine": evaluation.base.spec.engine}
    drawn = {"seed": evaluation.seed, "split": evaluation.split, "left_out": left_out}
    drawn["task_seeds"] = list(scores.seeds.tasks or [evaluation.seed])
    drawn["training_seeds"] = {name: list(own) for name, own in scores.seeds.trainings.items()}
    write_json(folder / "result.json", about | drawn | {"rows": rows, "comparisons": comparisons})


def summary(scores: Scores) -> str:
    """Return a text table of the main metrics, by case and variant."""
    figures = {key: figures_of(scores, [key]) for key in scores.keys}
    has_intruders = any(math.isfinite(own["intruder_collision"].value) for own in figures.values())
    names = [name for name in _SUMMARISED if has_intruders or name != "intruder_collision"]
    rows = [
        [case, str(variant), *(shown(name, own[name].value) for name in names)]
        for (case, variant), own in figures.items()
    ]
    headings = ["Case", "Controller", *(METRICS[name].heading for name in names)]
    alignments = ("left", "left", *["right"] * len(names))
    return tabulate(rows, headings, disable_numparse=True, colalign=alignments)
