"""Metropolis 2's traffic over Vienna, rewritten as a city, zones, timetables and scenarios."""

import csv
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pyproj
import shapely
import yaml

from uav_core.arrays import Floats
from uav_core.city.importer import import_city, read_survey
from uav_core.city.model import City
from uav_core.city.survey import Reading
from uav_sim.report.tables import write_csv

DENSITIES = ("very_low", "low", "medium", "high", "ultra")

FOOT_M = 0.3048
ACROSS_M, VERTICAL_M = 32.0, 7.62  # the minima
SPEEDS_MPS = {"MP20": 10.29, "MP30": 15.43}  # 20 and 30 knots
RULES = {
    "airspace": {"floor_m": 9.144, "ceiling_m": 146.304},  # their lowest and highest level
    "separation": {"hard_m": ACROSS_M, "vertical_m": VERTICAL_M},
    "vehicle": {
        "max_speed_mps": max(SPEEDS_MPS.values()),
        "max_climb_mps": 5,
        "max_accel_mps2": 3.5,
    },
}
_COLUMN_ROOM_M = 2.2  # its radius and the margins from walls
_CITY_FILE, _FENCES_FILE = "vienna.geojson", "fences.geojson"


class Intention(NamedTuple):
    """One row of a demand file. Places are a longitude and a latitude."""

    id: str
    speed_mps: float
    depart_s: int
    start: tuple[float, ...]
    goal: tuple[float, ...]
    priority: int  # 4 is the highest
    loiter_s: float  # 0 unless it closes a box around its goal
    box: tuple[float, ...]  # west, east, south and north

    @property
    def straight_m(self) -> float:
        """The distance over the ground between its ends."""
        return pyproj.Geod(ellps="WGS84").geometry_length(
            shapely.LineString([self.start, self.goal])
        )


def read_demand(data: Path, density: str) -> list[Intention]:
    """Read the flights of one density, at the 40% mix and repetition 0."""
    with (data / f"flights_{density}_40_0.csv").open(encoding="utf-8", newline="") as file:
        return [_intention(row) for row in csv.reader(file) if row]


def _intention(row: list[str]) -> Intention:
    _, name, kind, clock, start, goal, priority, loiter_s, *box = row
    hours, minutes, seconds = map(int, clock.split(":"))
    return Intention(
        name,
        SPEEDS_MPS[kind],
        3600 * hours + 60 * minutes + seconds,
        tuple(map(float, start.strip("()").split(","))),
        tuple(map(float, goal.strip("()").split(","))),
        int(priority),
        float(loiter_s or 0),
        tuple(map(float, filter(None, box))),
    )


def write_city(data: Path, folder: Path) -> City:
    """Write the buildings, with their airspace as the mapped ground, and the fences."""
    survey = read_survey(data / "buildings.gpkg", Reading(height_column="bldg_h_max"))
    airspace = geopandas.read_file(data / "airspace.gpkg").to_crs(4326).union_all()
    city = replace(import_city(survey).city, ground=airspace)
    (folder / _CITY_FILE).write_bytes(city.geojson)
    fences = geopandas.read_file(data / "geofences.gpkg").to_crs(4326)
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"Fence {number}", "ceiling_m": round(feet * FOOT_M, 2)},
            "geometry": shapely.geometry.mapping(outline),
        }
        for number, (feet, outline) in enumerate(fences[["height", "geometry"]].values, 1)
    ]
    zones = {"type": "FeatureCollection", "features": features}
    (folder / _FENCES_FILE).write_text(json.dumps(zones), encoding="utf-8")
    return city


def write_scenario(city: City, flights: list[Intention], path: Path) -> None:
    """Write a scenario and its timetable beside the files of `write_city`."""
    timetable = path.with_suffix(".csv")
    starts = _off_the_walls(city, np.array([flight.start for flight in flights]))
    goals = _off_the_walls(city, np.array([flight.goal for flight in flights]))
    write_csv(timetable, map(_timetable_row, flights, starts.tolist(), goals.tolist()))
    boxes = [_closed_box(flight) for flight in flights if flight.loiter_s]
    scenario = {"version": 1, "city": _CITY_FILE, **RULES, "no_fly": [_FENCES_FILE, *boxes]}
    text = yaml.safe_dump(
        scenario | {"flights": timetable.name}, sort_keys=False, default_flow_style=None
    )
    path.write_text(text, encoding="utf-8")


def _off_the_walls(city: City, lon_lat: Floats) -> Floats:
    """Move the places that have no room for a column straight away from their wall."""
    points_m, moved = shapely.points(city.frame.to_map(lon_lat)), lon_lat.copy()
    near, walls = shapely.STRtree(city.outlines_m).query_nearest(points_m, _COLUMN_ROOM_M)
    lines_m = shapely.shortest_line(city.outlines_m[walls], points_m[near])
    for index, line_m in zip(near, lines_m, strict=True):
        wall_m, point_m = np.array(line_m.coords)
        free_m = wall_m + (point_m - wall_m) * _COLUMN_ROOM_M / line_m.length
        moved[index] = city.frame.to_globe(free_m[None])[0]
    return moved


def _timetable_row(flight: Intention, start: list[float], goal: list[float]) -> dict[str, Any]:
    return {
        "id": flight.id,
        "depart_s": flight.depart_s,
        **dict(zip(("start_lon", "start_lat"), start, strict=True)),
        **dict(zip(("goal_lon", "goal_lat"), goal, strict=True)),
        "max_speed_mps": flight.speed_mps,
        "priority": flight.priority,
    }


def _closed_box(flight: Intention) -> dict[str, Any]:
    """Return the zone that a loitering flight closes, from when it is due at its goal."""
    west, east, south, north = flight.box
    from_s = round(flight.depart_s + flight.straight_m / flight.speed_mps)
    corners = ((west, south), (east, south), (east, north), (west, north))
    return {
        "name": f"Loiter {flight.id}",
        "polygon": [{"lat": lat, "lon": lon} for lon, lat in corners],
        "from": from_s,
        "until": from_s + flight.loiter_s,
    }
