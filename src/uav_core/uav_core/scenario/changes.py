"""A scenario's scripted changes in flight."""

from collections.abc import Sequence

from uav_core.errors import suggest
from uav_core.margins import steps_in
from uav_core.mission import Change, Flight, Mission
from uav_core.scenario.flights import FlightResolver
from uav_core.scenario.schema import ChangeEntry
from uav_core.scenario.shapes import zones_of
from uav_core.scenario.yaml_file import YamlFile


def read_changes(
    entries: list[ChangeEntry],
    file: YamlFile,
    mission: Mission,
    flights: Sequence[Flight],
    resolver: FlightResolver,
) -> tuple[Change, ...]:
    """Add what is wrong to the resolver's problems."""
    rows = {flight.id: row for row, flight in enumerate(flights)}
    closed, changes = {zone.name for zone in mission.spec.zones}, []
    for index, entry in sorted(enumerate(entries), key=lambda pair: pair[1].at_s):
        where, step = (
            file.where(("changes", index)),
            steps_in(entry.at_s, mission.settings.world.step_s),
        )
        name = entry.flight or entry.cancel or ""
        if entry.close:
            closed.add(entry.close.name)
            changes.append(
                Change(step=step, kind="close", zones=zones_of(entry.close, mission, where))
            )
        elif entry.open in closed:
            closed.remove(entry.open)
            changes.append(Change(step=step, kind="open", name=entry.open))
        elif entry.open:
            resolver.problems.append(
                f"{where}: no zone '{entry.open}' is closed then.{suggest(entry.open, closed)}"
            )
        elif name not in rows:
            resolver.problems.append(f"{where}: there is no flight '{name}'.{suggest(name, rows)}")
        elif entry.goal is None:
            changes.append(Change(step=step, kind="cancel", uav=rows[name]))
        elif goal := resolver.end(entry.goal, f"{where}: the new goal"):
            changes.append(Change(step=step, kind="goal", uav=rows[name], goal=goal))
    return tuple(changes)
