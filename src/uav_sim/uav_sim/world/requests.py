"""Checking the changes that people ask for in flight. A refusal is an InputError."""

from typing import Any

from uav_core.mission.flights import FIXED_ROUND_TRIP, Change, Flight, Place
from uav_core.mission.places import PlaceError, locate
from uav_core.mission.routes import Code
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.scenario.checking import checked
from uav_core.scenario.schema import FlightEntry, ZoneEntry
from uav_core.scenario.zones.placing import zones_of
from uav_core.support import limits
from uav_core.support.errors import InputError, suggest
from uav_core.vehicle.phases import AIRBORNE, AT_START, REDIRECTABLE
from uav_planner.planner import Planner
from uav_sim.world.world import World


class ChangeRequests:
    """Checks requested changes, and submits them for the world's next step.

    Each method returns a sentence that says what will happen.
    """

    def __init__(self, world: World) -> None:
        self._world, self._fleet = world, world.fleet
        self._planner = Planner(world.fleet.mission)

    def new_goal(self, row: int, point_m: Vec) -> str:
        """Send the flight in a row to a new goal, given in metres in the map frame."""
        uav, goal = self._open_flight(row), self._place(point_m, "goal")
        start = (flight := self._fleet.episodes[0].flights[row]).start
        if flight.return_after_s is not None:
            raise InputError(FIXED_ROUND_TRIP)
        if not uav["leaving_step"]:
            self._check_way(
                start.top_m if AT_START[uav["phase"]] else as_vec(uav["planned_m"]), goal
            )
        self._submit(kind="goal", uav=row, goal=goal)
        return "It flies to its new goal."

    def add(self, name: str, ends_m: tuple[Vec, Vec], depart_s: float, max_speed_mps: float) -> str:
        """Add a flight between two points. A top speed of 0 stands for the default."""
        world, settings = self._world, self._fleet.mission.settings
        given = {"id": name, "start": [*ends_m[0]], "goal": [*ends_m[1]], "depart_s": depart_s}
        speed_mps = max_speed_mps or settings.vehicle.max_speed_mps
        checked(FlightEntry, given | {"max_speed_mps": speed_mps}, lambda _: "the request")
        flight = Flight(
            id=name,
            start=self._place(ends_m[0], "start"),
            goal=self._place(ends_m[1], "goal"),
            max_speed_mps=speed_mps,
            depart_s=max(depart_s, round((world.step + 1) * settings.world.step_s, 6)),
        )
        before = self._fleet.episodes[0].with_changes(world.submitted)
        limits.refuse_over(len(before.flights) + 1, limits.FLIGHTS, "flights", "the request")
        after = before.model_copy(update={"flights": (*before.flights, flight)})
        if (
            any(f.id == name for f in before.flights)
            or after.ros_names()[:-1] != before.ros_names()
        ):
            raise InputError(f"the id '{name}' is taken")
        self._check_way(flight.start.top_m, flight.goal)
        self._submit(kind="add", uav=len(before.flights), flight=flight)
        return f"It is due at {flight.depart_s:g} s."

    def cancel(self, name: str) -> str:
        """Cancel the flight with this id. If it is airborne, it turns back to its start."""
        ids = [flight.id for flight in self._fleet.episodes[0].flights]
        if name not in ids:
            raise InputError(f"there is no flight '{name}'.{suggest(name, ids)}")
        is_airborne = AIRBORNE[self._open_flight(ids.index(name))["phase"]]
        self._submit(kind="cancel", uav=ids.index(name))
        return "It turns back to its start." if is_airborne else "It will not take off."

    def close(self, fields: dict[str, Any]) -> str:
        """Close a new no-fly zone. `fields` are those of a scenario's zone."""
        entry, mission = checked(ZoneEntry, fields, lambda _: "the request"), self._fleet.mission
        zones = zones_of(entry, mission, "the request")
        limits.refuse_over(
            len(mission.spec.zones) + len(zones), limits.ZONES, "no-fly zones", "the request"
        )
        self._submit(kind="close", zones=zones)
        return "Flights across it get new routes."

    def open(self, name: str) -> str:
        """Open the no-fly zone with this name again."""
        pending = (zone for change in self._world.submitted for zone in change.zones)
        spec = self._fleet.mission.spec
        names = {zone.name for zone in (*spec.zones, *pending) if not zone.closed_s}
        if name not in names and any(zone.name == name for zone in spec.timed_zones):
            raise InputError(f"the zone '{name}' opens and closes by its own hours")
        if name not in names:
            raise InputError(f"no zone '{name}' is closed.{suggest(name, names)}")
        self._submit(kind="open", name=name)
        return "Flights that it held or rerouted get new routes."

    def _submit(self, **fields: Any) -> None:
        if self._world.is_finished:
            raise InputError("the last flight has ended")
        self._world.submit(Change(step=0, **fields))

    def _open_flight(self, row: int) -> Any:
        uav = self._fleet.uavs[row]
        if not REDIRECTABLE[uav["phase"]]:
            raise InputError("the flight is landing, or over")
        return uav

    def _place(self, point_m: Vec, name: str) -> Place:
        try:
            return locate(self._fleet.mission, point_m)
        except PlaceError as error:
            raise InputError(f"the {name} {error}") from error

    def _check_way(self, start_m: Vec, goal: Place) -> None:
        route = self._planner.with_zones(self._fleet.mission.spec.zones).route(start_m, goal.top_m)
        if route.code != Code.OK:
            raise InputError(route.message)
