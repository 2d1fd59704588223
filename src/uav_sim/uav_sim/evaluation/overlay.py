"""The picture of one episode, with the tracks of every variant on top of each other."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from uav_core.arrays import Floats, Records
from uav_core.vehicle.phases import Phase
from uav_sim.analysis.paths import agl_m, intruder_samples
from uav_sim.evaluation.labels import short_names
from uav_sim.evaluation.runner import Evaluation
from uav_sim.report.figures import (
    PANEL_IN,
    data_uri,
    draw_separation,
    frame_separation,
    label,
    new_figure,
    panel_type,
)
from uav_sim.report.history import History
from uav_sim.report.maps import draw_city, frame_map
from uav_sim.suites.catalogue import Case
from uav_sim.suites.tasks import Tasks
from uav_sim.views.colours import INTRUDER, colour

_CLOSE_UP_M = 130.0
_CLOSE_UP_S = 15.0
_LONGEST_LABEL = 64
_LONGEST_PAIRED = 28  # letters, for two columns in the legend


def _flown(tasks: Tasks) -> tuple[History, Records]:
    """Fly one episode, and return its history and its UAVs' last records."""
    history_of = cache(History)  # the fleet exists only once the engine flies
    totals = tasks.fly(watch=lambda world: history_of(world.fleet).add(world.fleet.present_rows()))
    return history_of(totals.fleet), totals.fleet.uavs


def overlay(evaluation: Evaluation, cases: Sequence[Case], number: int) -> list[str]:
    """Fly episode `number` of one family's cases. Return a map and its plots, as data URIs."""
    with panel_type():
        return list(map(data_uri, _figures(evaluation, cases, number)))


def _figures(evaluation: Evaluation, cases: Sequence[Case], number: int) -> list[Figure]:
    tasks = evaluation.source.draw(cases[0], [number])
    pictured, mission = cases[0].family.pictured, tasks.mission
    lines = len(cases) * len(evaluation.variants)
    figure, plots = new_figure(PANEL_IN, 3.9 + 0.16 * lines), new_figure(PANEL_IN, PANEL_IN)
    plan, (apart, high) = figure.subplots(), plots.subplots(2, sharex=True)
    inks = dict.fromkeys((case.name, v.controller) for case in cases for v in evaluation.variants)
    short = short_names(variant.controller for variant in evaluation.variants)
    entries, all_tracks, meeting = [], [], None
    for case in cases:
        for variant in evaluation.variants:
            flown = variant.flown_in(evaluation.seeds.passes(variant.controller)[0])
            history, uavs = _flown(evaluation.source.draw(case, [number]).but(**flown._asdict()))
            ink = colour(list(inks).index((case.name, variant.controller)))
            dashes = "-" if variant.shield else (0, (2, 1.5))
            style: dict[str, Any] = {"color": ink, "lw": 1.3, "ls": dashes}
            tracks = history.tracks()[:pictured]
            for track, uav in zip(tracks, uavs, strict=False):
                plan.plot(track[:, 1], track[:, 2], **style)
                high.plot(track[:, 0], agl_m(mission.city, track[:, 1:]), **style)
                if uav["phase"] not in (Phase.ARRIVED, Phase.CANCELLED):
                    plan.plot(*uav["position_m"][:2], "X", color=ink, mec="white", ms=10, zorder=3)
            draw_separation(apart, history.times_s, history.separations_m, **style)
            name = str(variant._replace(controller=short[variant.controller]))
            name = f"{case.name}: {name}" if len(cases) > 1 else name
            entries.append(Line2D([], [], label=label(name, _LONGEST_LABEL), **style))
            all_tracks += tracks
            meeting = _meeting(tracks) if meeting is None and pictured == 2 else meeting
    for (_, uav, _), route in tasks.routes.items():
        if uav < pictured:
            plan.plot(*route.points_m[:, :2].T, color="black", lw=0.6, ls=":", zorder=1.5)
    for intruder in mission.spec.episodes[0].intruders:
        times_s, up_m, east_m, north_m, _ = intruder_samples(mission.city, intruder).T
        plan.plot(east_m, north_m, color=INTRUDER, lw=1.6, ls="-.")
        high.plot(times_s, up_m, color=INTRUDER, lw=1.6, ls="-.", scalex=False, scaley=False)
    if mission.spec.episodes[0].intruders:
        entries.append(Line2D([], [], color=INTRUDER, ls="-.", label="intruder"))
    if meeting is None:
        frame_map(plan, np.vstack(all_tracks)[:, 1:], 30.0)
    else:
        frame_map(plan, meeting[None, 1:], _CLOSE_UP_M)
        apart.set_xlim(meeting[0] - _CLOSE_UP_S, meeting[0] + _CLOSE_UP_S)
    draw_city(plan, mission.city, mission.settings.airspace.ceiling_m, has_scale=False)
    frame_separation(apart, mission.settings)
    apart.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
    high.set(xlabel="time (s)", ylabel="above the ground (m)")
    entries += [
        Line2D([], [], color="black", lw=0.6, ls=":", label="planned"),
        Line2D([], [], color="black", marker="X", ls="", label="flight failed"),
    ]
    columns = 1 if max(len(str(own.get_label())) for own in entries) > _LONGEST_PAIRED else 2
    figure.legend(handles=entries, loc="outside lower center", ncols=columns, frameon=False)
    return [figure, plots]


def _meeting(tracks: list[Floats]) -> Floats | None:
    """Return the sample of the first track at which it is nearest to the second."""
    first, second = tracks
    if not len(first) or not len(second):
        return None
    beside_m = np.column_stack(
        [np.interp(first[:, 0], second[:, 0], axis) for axis in second.T[1:]]
    )
    return first[np.linalg.norm(first[:, 1:] - beside_m, axis=1).argmin()]
