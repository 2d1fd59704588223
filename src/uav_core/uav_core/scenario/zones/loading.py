"""Loading a scenario's `no_fly` into a mission, with notes on what was read and assumed."""

from collections import Counter, defaultdict
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uav_core.city.sources.features import check_degrees
from uav_core.mission.flights import Zone
from uav_core.mission.model import Mission
from uav_core.scenario.entries import Scenario
from uav_core.scenario.schema import TimedZoneEntry
from uav_core.scenario.yaml_file import Keys
from uav_core.scenario.zones.files import read_zone_file
from uav_core.scenario.zones.model import UNREAD_TIMES, StatedZone
from uav_core.scenario.zones.periods import ALWAYS, Calendar
from uav_core.scenario.zones.placing import Placer
from uav_core.scenario.zones.properties import periods_of
from uav_core.support import limits
from uav_core.support.errors import InputError, collecting

_MOST_NAMED = 3


def with_zones(
    scenario: Scenario, mission: Mission, calendar: Calendar, refused: Container[Keys]
) -> Mission:
    """Return the mission with the scenario's valid zones. Entries in `refused` are skipped."""
    loader = _Loader(Placer(mission), calendar)
    for index, entry in enumerate(scenario.entries.no_fly):
        if ("no_fly", index) in refused:
            continue
        where = scenario.where("no_fly", index)
        with collecting(scenario.problems):
            if isinstance(entry, str):
                loader.add_file(scenario.path_of(entry), scenario.problems)
            else:
                loader.add_entry(entry, where)
        limits.refuse_over(len(loader.zones), limits.ZONES, "no-fly zones", where)
        limits.refuse_over(loader.closings, limits.ZONE_CLOSINGS, "closings of zones", where)
    boxes_km2 = sum(zone.outline.envelope.area for zone in loader.zones) / 1e6
    limits.refuse_over(boxes_km2, limits.ZONE_KM2, "km² of no-fly zones", scenario.file.path)
    return mission.but(
        zones=tuple(zone for zone in loader.zones if not zone.closed_s),
        timed_zones=tuple(zone for zone in loader.zones if zone.closed_s),
        zone_notes=loader.notes(),
    )


class _Loader:
    def __init__(self, placer: Placer, calendar: Calendar) -> None:
        self.zones: list[Zone] = []
        self.closings = 0
        self._placer, self._calendar = placer, calendar
        self._file_notes: list[str] = []
        self._assumed: dict[str, list[str]] = defaultdict(list)  # the zones' names, by assumption

    def add_entry(self, entry: TimedZoneEntry, where: str) -> None:
        zone = StatedZone(self._name(entry.name), where, periods=periods_of(entry))
        self._add(zone, self._placer.entry(entry, zone.name, where))
        if UNREAD_TIMES in zone.assumed:
            raise InputError(f"{where}: the zone's 'until' must be after its 'from'")

    def add_file(self, path: Path, problems: list[str]) -> None:
        stated, fates = read_zone_file(path, problems), Counter[str]()
        shapes = np.array([_shape_of(zone) for zone in stated], object)
        check_degrees(shapes, str(path))
        if all(zone.is_published for zone in stated):
            self._placer.refuse_swapped(shapes, str(path))
        for zone, shape in zip(stated, shapes, strict=True):
            zone.name = self._name(zone.name)
            with collecting(problems):
                if not zone.is_published:
                    self._placer.refuse_swapped(shape, zone.where)
                place, known = self._placer.volume, (zone.name, zone.where, zone.assumed)
                if parts := [part for volume in zone.volumes for part in place(volume, *known)]:
                    fates[self._add(zone, parts)] += 1
            if len(self.zones) > limits.ZONES or self.closings > limits.ZONE_CLOSINGS:
                return
        unplaced = sum(zone.restricts and not zone.volumes for zone in stated)
        counts = ", ".join(f"{count:,} {fate}" for fate, count in sorted(fates.items()))
        self._file_notes.append(
            f"Zones in {path.name}: {len(stated) - unplaced:,} read, "
            + f"{fates.total():,} at the airspace"
            + (f" ({counts})." if counts else ".")
            + (f" Left out, as points or open lines: {unplaced:,}." if unplaced else "")
        )

    def _name(self, name: str) -> str:
        return name or f"zone {len(self.zones) + 1}"

    def _add(self, zone: StatedZone, parts: list[Zone]) -> str:
        """Keep a zone's parts if it is ever closed, and say in a few words when it is."""
        if not zone.restricts:
            return "without restriction"
        closed_s = self._calendar.closed_s(zone.periods, zone.assumed)
        for assumption in sorted(zone.assumed) if parts else ():
            self._assumed[assumption].append(zone.name)
        if not closed_s:
            return "not in force"
        if closed_s == ALWAYS:
            self.zones += parts
            return "always closed"
        self.zones += [part.model_copy(update={"closed_s": closed_s}) for part in parts]
        self.closings += len(closed_s) * len(parts)
        return "with hours"

    def notes(self) -> tuple[str, ...]:
        assumptions = (
            f"Assumed for {_some_of(names)}: {assumption}."
            for assumption, names in self._assumed.items()
        )
        return (*self._file_notes, *assumptions)


def _shape_of(zone: StatedZone) -> Any:
    shapes = [volume.shape for volume in zone.volumes]
    return shapes[0] if len(shapes) == 1 else shapely.GeometryCollection(shapes)


def _some_of(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    listed = ", ".join(map(repr, names[:_MOST_NAMED]))
    return f"{listed} and {more:,} more" if more > 0 else listed
