"""A scenario's scripted changes in flight."""

from collections.abc import Mapping

from uav_core.mission.flights import Change
from uav_core.scenario.flights import FlightResolver
from uav_core.scenario.schema import ChangeEntry
from uav_core.scenario.shapes import zones_of
from uav_core.scenario.yaml_file import YamlFile
from uav_core.support.errors import collecting, suggest
from uav_core.vehicle.margins import steps_in


def read_changes(
    entries: list[ChangeEntry],
    file: YamlFile,
    step_s: float,
    rows: Mapping[str, int],
    closed: set[str],
    resolver: FlightResolver,
) -> tuple[Change, ...]:
    """Add what is wrong to the resolver's problems.

    `rows` has each flight's row by its id, and `closed` the names of the zones at the start.
    """
    problems, changes, closed = resolver.problems, [], set(closed)
    for index, entry in sorted(enumerate(entries), key=lambda pair: pair[1].at_s):
        where, step = file.where(("changes", index)), steps_in(entry.at_s, step_s)
        name = entry.flight or entry.cancel or ""
        goal = (
            resolver.end(entry.goal, f"{where}: the new goal") if entry.goal is not None else None
        )
        if entry.close:
            closed.add(entry.close.name)
            with collecting(problems):
                zones = zones_of(entry.close, resolver.mission, where) if resolver.mission else ()
                changes.append(Change(step=step, kind="close", zones=zones))
        elif entry.open in closed:
            closed.remove(entry.open)
            changes.append(Change(step=step, kind="open", name=entry.open))
        elif entry.open:
            advice = suggest(entry.open, closed)
            problems.append(f"{where}: no zone '{entry.open}' is closed then.{advice}")
        elif name not in rows:
            if rows:  # otherwise the flights could not be read
                problems.append(f"{where}: there is no flight '{name}'.{suggest(name, rows)}")
        elif entry.cancel:
            changes.append(Change(step=step, kind="cancel", uav=rows[name]))
        elif goal:
            changes.append(Change(step=step, kind="goal", uav=rows[name], goal=goal))
    return tuple(changes)
