"""An evaluation's tables and HTML report, and its summary for the terminal."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from uav_core import __version__
from uav_core.arrays import Records
from uav_core.bag.reader import Bag
from uav_sim.analysis.playback import playbacks
from uav_sim.analysis.scores import SCORE
from uav_sim.analysis.statistics import METRICS, Estimate, Metric, differences, estimates, shown
from uav_sim.engine.recording import record
from uav_sim.evaluation.overlay import overlay
from uav_sim.evaluation.ranking import failed_count, failed_episodes, least_separation_m, ranking
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.store import Key, Scores, Variant
from uav_sim.report.pages import PAGE_FILE, packed, write_page
from uav_sim.report.replay_page import ReplayPage
from uav_sim.report.tables import write_csv, write_json

# Returns the command line that flies a case's episode in a variant.
EpisodeCommand = Callable[[str, int, Variant], str]

_MOST_FLOWN_AGAIN = 500  # flights; larger episodes get no picture, since that takes minutes
_MOST_FAILURES_LISTED = 5000  # of each case and variant
_MEANS_OF_LEASTS = {
    "min_separation_m": Metric("Mean least separation (m)", "amount", "each episode's, averaged"),
    "min_intruder_m": Metric("Mean nearest intruder (m)", "amount", "each episode's, averaged"),
}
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


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _flat(figures: dict[str, Estimate]) -> dict[str, float | None]:
    return {
        name + suffix: _known(value)
        for name, estimate in figures.items()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
    }


def table_rows(scores: Scores) -> list[dict[str, Any]]:
    """Return the rows of table.csv: each metric with its interval, by case and variant."""
    return [
        {**key[1]._asdict(), "case": key[0], "episodes": sum(map(len, scores.blocks(key)))}
        | _flat(estimates(scores.blocks(key)))
        for key in scores.keys
    ]


def _pairs(scores: Scores) -> Iterator[tuple[Key, Key]]:
    """Yield each pair of one case's variants that differ in one way only."""
    for (case, baseline), (other_case, variant) in combinations(scores.keys, 2):
        is_alike = baseline.controller == variant.controller or baseline.shield == variant.shield
        if case == other_case and is_alike:
            yield (case, variant), (case, baseline)


def _wins(scores: Scores, key: Key, against: Key) -> int:
    """Count the episodes in which all UAVs arrive under one variant, and not under the other."""
    pairs = zip(scores.blocks(key), scores.blocks(against), strict=True)
    return sum(int((own["all_success"] > other["all_success"]).sum()) for own, other in pairs)


def _comparisons(scores: Scores) -> list[dict[str, Any]]:
    return [
        {
            "case": key[0],
            "variant": str(key[1]),
            "against": str(baseline[1]),
            "episodes_won": _wins(scores, key, baseline),
            "episodes_lost": _wins(scores, baseline, key),
            **_flat(differences(scores.blocks(key), scores.blocks(baseline))),
        }
        for key, baseline in _pairs(scores)
    ]


def _worst_episode(blocks: Iterable[Records]) -> int:
    worst = np.empty(0, SCORE)
    for block in blocks:
        own = np.concatenate([worst, block])
        keys = (-np.nan_to_num(own["added_time"]), own["hard_safe"], own["uav_success"])
        worst = own[np.lexsort(keys)[:1]]
    return int(worst["episode"][0])


def _write_replay(
    folder: Path, row: int, evaluation: Evaluation, name: str, variant: Variant, number: int
) -> str:
    """Fly an episode again for its page, and return that page's place in the folder."""
    (case,) = (case for case in evaluation.cases if case.name == name)
    tasks, place = evaluation.source.draw(case, [number]), f"replays/{row}.html"
    with tempfile.TemporaryDirectory() as scratch:
        mission = tasks.mission.but(engine="direct", **variant._asdict())
        record(mission, Path(scratch), domain_id=0, routes=tasks.routes)
        page = ReplayPage(next(playbacks(Bag(Path(scratch)))))
    (folder / place).parent.mkdir(exist_ok=True)
    page.write(folder / place, "replay.html", f"{name}, episode {number}")
    return place


def _failures(
    scores: Scores, command: EpisodeCommand, replays: dict[Key, tuple[int, str]]
) -> Iterator[dict[str, Any]]:
    """Yield a row for each failed episode, with its command, and its replay if it has one."""
    for (case, variant), (worst, page) in replays.items():
        for number, what in islice(failed_episodes(scores, (case, variant)), _MOST_FAILURES_LISTED):
            about = {"case": case, "variant": str(variant), "episode": number, "what": what}
            yield about | {
                "command": command(case, number, variant),
                "page": page * (number == worst),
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
    rows, comparisons = table_rows(scores), _comparisons(scores)
    write_csv(folder / "table.csv", rows)
    write_csv(
        folder / "episodes.csv",
        (
            {**variant._asdict(), "case": case, "episode": int(score["episode"])}
            | {name: _known(score[name]) for name in METRICS}
            for case, variant in scores.keys
            for block in scores.blocks((case, variant))
            for score in block
        ),
    )
    known = {name for row in rows for name in METRICS if row[name] is not None}
    small = {case.name: case for case in evaluation.cases if case.family.size <= _MOST_FLOWN_AGAIN}
    families = dict.fromkeys(case.family for case in small.values())
    groups = [[case for case in evaluation.cases if case.family == family] for family in families]
    worst = {key: _worst_episode(scores.blocks(key)) for key in scores.keys}
    replays = {
        key: (
            number,
            _write_replay(folder, row, evaluation, *key, number) if key[0] in small else "",
        )
        for row, (key, number) in enumerate(worst.items(), start=1)
    }
    write_page(
        folder / PAGE_FILE,
        "evaluation.html",
        title=title,
        evaluation=evaluation,
        credit=evaluation.base.city.credit,
        left_out=left_out,
        rows=rows,
        comparisons=comparisons,
        metrics=METRICS | _MEANS_OF_LEASTS,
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
        commands=[(case, v, command(case, n, v)) for (case, v), n in worst.items()],
        replays=list(replays.values()),
    )
    about = {"version": __version__, "title": title, "engine": evaluation.base.spec.engine}
    drawn = {"seed": evaluation.seed, "split": evaluation.split, "left_out": left_out}
    write_json(folder / "result.json", about | drawn | {"rows": rows, "comparisons": comparisons})


def summary(scores: Scores) -> str:
    """Return a text table of the main metrics, by case and variant."""
    figures = {key: estimates(scores.blocks(key)) for key in scores.keys}
    has_intruders = any(math.isfinite(own["intruder_collision"].value) for own in figures.values())
    names = [name for name in _SUMMARISED if has_intruders or name != "intruder_collision"]
    rows = [
        [case, str(variant), *(shown(name, own[name].value) for name in names)]
        for (case, variant), own in figures.items()
    ]
    headings = ["Case", "Controller", *(METRICS[name].heading for name in names)]
    alignments = ("left", "left", *["right"] * len(names))
    return tabulate(rows, headings, disable_numparse=True, colalign=alignments)
