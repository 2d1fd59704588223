"""`uav export`: write a run's routes for an autopilot, or for a globe."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from uav_core.bag.reader import Bag
from uav_core.fleet.model import Fleet
from uav_core.support.disk import write_file
from uav_core.support.errors import InputError
from uav_core.support.files import file_errors
from uav_sim.analysis.playback import Playback, check_episode, playbacks
from uav_sim.export.fences import fences_for
from uav_sim.export.itineraries import Itinerary, itineraries
from uav_sim.export.kml import kml_file
from uav_sim.export.mission_files import plan_file, wpl_file
from uav_sim.export.names import file_stems

_SUFFIXES = {"plan": ".plan", "wpl": ".waypoints", "kml": ".kml"}
_NO_ROUTE_STATUS = 1
_MOST_LISTED = 10
_NO_SEPARATION = (
    "A mission file keeps no separation in time: it has no departure slots and no shield, "
    "so flights that share the air may collide."
)


def main(options: Namespace) -> int:
    """Write the files, and print what they leave out. Return 1 if no flight has a route."""
    out, suffix = options.out, _SUFFIXES[options.format]
    with file_errors(out):
        if out.exists() and (not out.is_dir() or any(out.glob(f"*{suffix}"))):
            raise InputError(f"{out} already holds an export, or is a file. Choose another --out.")
    playback = _chosen_episode(Bag(options.run), options.episode)
    routes, fleet = itineraries(playback), playback.fleet
    routed = {route.row for route in routes}
    unrouted = [f.id for row, f in enumerate(playback.episode.flights) if row not in routed]
    lines = _listing("Left out, for want of a route", list(map(repr, unrouted)))
    if not routes:
        print(*lines, "Nothing was written.", sep="\n")
        return _NO_ROUTE_STATUS
    with file_errors(out):
        out.mkdir(parents=True, exist_ok=True)
    if options.format == "kml":
        content = kml_file(fleet.mission.city, fleet.mission.spec.title, _NO_SEPARATION, routes)
        write_file(out / f"routes{suffix}", content)
    else:
        lines += _write_missions(fleet, routes, out, options.format)
    heights = (
        "above sea level" if fleet.mission.city.terrain else "above terrain, as the city is flat"
    )
    print(f"Wrote {len(routes)} of {len(fleet.uavs)} routes to {out}. Heights are {heights}.")
    print(*lines, *_cautions(routes), _NO_SEPARATION, sep="\n")
    return 0


def _chosen_episode(bag: Bag, number: int | None) -> Playback:
    check_episode(bag, number)
    if number is None and len(bag.mission.episodes) > 1:
        raise InputError(f"{bag.path}: it holds several episodes; choose one with --episode")
    return next(own for own in playbacks(bag) if number in (None, own.episode.number))


def _write_missions(fleet: Fleet, routes: list[Itinerary], out: Path, form: str) -> list[str]:
    """Write a file for each route, and return sentences on what an operator must know of them."""
    city, zones, renamed, unfenced = fleet.mission.city, fleet.all_zones, [], []
    for route, stem in zip(routes, file_stems([route.id for route in routes]), strict=True):
        path = out / f"{stem}{_SUFFIXES[form]}"
        if stem != route.id:
            renamed.append(f"{route.id!r} is {path.name}")
        if form == "wpl":
            write_file(path, wpl_file(city, route))
            continue
        fences = fences_for(zones, route.points_m)
        write_file(path, plan_file(city, route, fences))
        unfenced += [f"{name!r} in {path.name}" for name in dict.fromkeys(fences.left_out)]
    lines = _listing("Renamed", renamed)
    lines += _listing("Zones left without a fence, which would forbid the route", unfenced)
    if form == "wpl" and zones:
        lines.append("These files hold no fences for the no-fly zones; --format plan does.")
    if not city.terrain:
        lines.append(
            "The autopilot needs terrain data for such heights, and PX4 does not fly them. "
            "Import the city with terrain for heights above sea level."
        )
    return lines


def _cautions(routes: list[Itinerary]) -> Iterator[str]:
    for heading, chosen in {
        "Start in the air, so with no take-off": [r for r in routes if not r.start_pad_m],
        "End in the air, so with no landing": [r for r in routes if not r.goal_pad_m],
        "Rerouted, so as flown until their last route": [r for r in routes if r.is_rerouted],
        "Did not arrive in the run": [r for r in routes if not r.has_arrived],
    }.items():
        yield from _listing(heading, [repr(route.id) for route in chosen])


def _listing(heading: str, entries: Sequence[str]) -> list[str]:
    """Return one sentence that lists the first few entries, or none if there are none."""
    more = f", and {len(entries) - _MOST_LISTED} more" if len(entries) > _MOST_LISTED else ""
    return [f"{heading}: {', '.join(entries[:_MOST_LISTED])}{more}."] if entries else []
