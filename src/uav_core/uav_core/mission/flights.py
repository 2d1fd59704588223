"""The parts of an episode: flights, intruders, no-fly zones and changes, in the map frame."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import shapely

from uav_core.numeric.vectors import Vec
from uav_core.settings.flight import FlightOptions
from uav_core.support.model import Model
from uav_core.vehicle.margins import steps_in

Ring = tuple[tuple[float, float], ...]
Interval = tuple[float, float]  # from and until, in seconds of the run

FOREVER_S = 1e9  # the end of an interval that has none
FIXED_ROUND_TRIP = "a round trip takes no new goal, since its return leg starts from the old one"


class Place(Model):
    """The start or the goal of a flight: a point in the air, or a pad with a column above it."""

    point_m: Vec
    column_m: float = 0.0  # length of the take-off or landing column above it
    vertiport: str = ""

    @property
    def top_m(self) -> Vec:
        """The top of the column, where the route meets it; with no column, the point itself."""
        x, y, z = self.point_m
        return (x, y, z + self.column_m)


class Flight(FlightOptions):
    """One trip of one UAV: its start, goal, departure time and top speed (APF eq. 1)."""

    id: str
    start: Place
    goal: Place
    max_speed_mps: float
    via_m: tuple[Vec, ...] = ()  # points to fly through, in order
    depart_s: float = 0.0
    arrive_by_s: float | None = None
    aircraft: str = ""
    vehicle: str = ""  # a key of the mission's `vehicles`
    returns_from: str = ""  # for a return leg, the id of its outbound flight
    extra: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults
    # From departure planning.
    slot_s: float = 0.0  # it does not leave before this
    level_m: float = 0.0  # its first route is raised by this
    routed_for_s: float = 0.0  # that route suits the zones' hours for a take-off from then on


class Intruder(Model):
    """An aircraft that gives way to nobody. It exists from its first sample to its last."""

    id: str
    track: tuple[tuple[float, float, float, float], ...]  # t, x, y and z


class Zone(Model):
    """A no-fly prism."""

    name: str
    rings_m: tuple[Ring, ...]  # the outline, then any holes
    floor_m: float
    ceiling_m: float
    floor_is_amsl: bool = False  # above sea level, which needs terrain; else above the ground
    ceiling_is_amsl: bool = False
    since_step: int = 0  # the first step that began with it closed; 0 if it always was
    closed_s: tuple[Interval, ...] = ()  # its hours, in order and apart; none if it has no hours

    @property
    def outline(self) -> shapely.Polygon:
        """The zone's footprint as a polygon, in metres in the map frame."""
        return shapely.Polygon(self.rings_m[0], self.rings_m[1:])


class Change(Model):
    """Something that happens to an episode in flight. The state of its step shows it."""

    step: int
    kind: Literal[
        "goal", "add", "cancel", "close", "open", "ferry", "resume", "divert", "alternate"
    ]
    uav: int = -1
    start: Place | None = None  # an outside vehicle stands here, and is ferried to its start
    goal: Place | None = None  # a cancelled flight that is airborne turns back to its start
    flight: Flight | None = None
    zones: tuple[Zone, ...] = ()  # to close
    name: str = ""  # of the zones to open; for an alternate, why the flight diverts
    # Indices into `timed_zones`: they close or open by their hours, or a late UAV must avoid them.
    timed: tuple[int, ...] = ()


class Episode(Model):
    """One simulated scene: flights that share the airspace, with intruders and timed changes."""

    number: int = 0
    seed: int = 0
    flights: tuple[Flight, ...]
    intruders: tuple[Intruder, ...] = ()
    changes: tuple[Change, ...] = ()  # in order of their steps
    has_slots: bool = False  # its departures have been planned

    def with_changes(self, changes: Sequence[Change]) -> "Episode":
        """Return the episode with these as its changes, and with the flights that they add."""
        added = (c.flight for c in changes if c.flight and c.uav >= len(self.flights))
        return self.model_copy(update={"flights": (*self.flights, *added), "changes": (*changes,)})

    def rows_before(self, step_s: float) -> list[int | None]:
        """Return for each flight the index of its aircraft's flight before, if it has one."""
        flights = self.flights
        returns = {own.returns_from: row for row, own in enumerate(flights) if own.returns_from}
        before: list[int | None] = [None] * len(flights)
        last_of: dict[str, int] = {}
        linked = (row for row, own in enumerate(flights) if own.aircraft or own.id in returns)
        for row in sorted(linked, key=lambda row: steps_in(flights[row].depart_s, step_s)):
            if (flight := flights[row]).returns_from:
                continue
            before[row], last = last_of.get(flight.aircraft), returns.get(flight.id, row)
            if last != row:
                before[last] = row
            if flight.aircraft:
                last_of[flight.aircraft] = last
        return before

    def ros_names(self) -> list[str]:
        """Return a different valid ROS name for each flight: its id, wherever that is one."""
        ids = [flight.id for flight in self.flights]
        names = [_ros_token(text) for text in ids]
        taken = {name for name, text in zip(names, ids, strict=True) if name == text}
        clashes: Counter[str] = Counter()
        for index, name in enumerate(names):
            if name != ids[index]:
                while names[index] in taken:
                    clashes[name] += 1
                    names[index] = f"{name}_{clashes[name] + 1}"
                taken.add(names[index])
        return names


def _ros_token(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    token = re.sub(r"[^A-Za-z0-9]+", "_", plain)[:64].strip("_")
    return token if token[:1].isalpha() else f"uav_{token}".rstrip("_")
