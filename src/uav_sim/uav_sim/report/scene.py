"""What stands still in the player: the ground, the obstacles, the zones and the names."""

import base64
from typing import Any

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.city.model import City
from uav_core.fleet.model import Fleet
from uav_core.vehicle.records import FIRST_INTRUDER, ConflictKind
from uav_sim.analysis.paths import intruder_samples
from uav_sim.report.ground_map import ground_texture
from uav_sim.report.places import landmarks_m, vertiports_m
from uav_sim.report.wording import SHIELD_WORDS, day_second
from uav_sim.report.zones import closures
from uav_sim.views.colours import CAUTION, COLOURS, DANGER, INTRUDER
from uav_sim.views.scenery import Layer, scenery, zone_layers
from uav_sim.views.triangles import Prisms

_MOST_GROUND_CELLS, _MOST_CORNERS = 320, 500_000
_MOST_NAMES = 200  # of each kind


class PlayerScene:
    """The surroundings of a fleet of one episode, as `templates/view.js` reads them."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.around = scenery(fleet, (), _MOST_GROUND_CELLS, _MOST_CORNERS)

    def document(self) -> dict[str, Any]:
        """Return all that does not change in flight."""
        mission, episode = self._fleet.mission, self._fleet.episodes[0]
        city, settings = mission.city, mission.settings
        pads = [("pad", name, point_m) for name, point_m in vertiports_m(episode).items()]
        return {
            "layers": list(map(_layer, self.around.layers)),
            "ground": self._ground(city),
            "names": pads + self._landmark_names(city),
            "origin_amsl_m": city.origin_amsl_m,
            "day_second": day_second(mission.spec.clock_start),
            "step_s": settings.world.step_s,
            "has_shield": mission.spec.shield,
            "limits": settings.separation.model_dump(),
            "first_intruder": FIRST_INTRUDER,
            "intruders": [
                {"id": own.id, "track": flat(intruder_samples(city, own))}
                for own in episode.intruders
            ],
            "shield_words": [SHIELD_WORDS.get(n) for n in range(max(SHIELD_WORDS) + 1)],
            "fault_severity": ConflictKind.HARD.value,
            "colours": {"uavs": COLOURS, "soft": CAUTION, "hard": DANGER, "intruder": INTRUDER},
        }

    def zones(self) -> list[dict[str, Any]]:
        """Return the zones in view, each with its shape, its times and its description."""
        found = closures(self._fleet)
        layers = zone_layers(self._fleet, [own.zone for own in found], self.around)
        return [
            _layer(layer)
            | {"name": own.zone.name, "closed": own.closed_s}
            | {"heights": own.heights, "hours": own.hours}
            for own, layer in ((found[index], layer) for index, layer in layers.items())
        ]

    def _ground(self, city: City) -> dict[str, Any]:
        """Return the ground's grid from the south-west, and its picture if it has any."""
        bounds_m, relief, _ = self.around
        texture = ground_texture(city, bounds_m) if city.terrain or city.landmarks else b""
        decimetres = np.rint(10 * relief.z_m).astype(int).ravel()
        return {
            "bounds": bounds_m,
            "columns": len(relief.east_m),
            "rises": np.diff(decimetres, prepend=0),  # they pack better than the heights
            "texture": base64.b64encode(texture).decode(),
        }

    def _landmark_names(self, city: City) -> list[tuple[str, str, Any]]:
        shapes_m, kinds, names = landmarks_m(city)
        shapes_m = shapely.intersection(shapes_m, shapely.box(*self.around.bounds_m))
        is_shown, found = ~shapely.is_empty(shapes_m) & (names != ""), []
        for kind in ("place", "street", "water"):
            for index in np.flatnonzero(is_shown & (kinds == kind))[:_MOST_NAMES]:
                point_m = shapely.get_coordinates(shapes_m[index].representative_point())
                place_m = np.append(point_m, city.ground_z_m(point_m))
                found.append((kind, str(names[index]), flat(place_m)))
        return found


def flat(values: Floats) -> Floats:
    """Return values in one row, rounded to hundredths."""
    return np.ascontiguousarray(values.round(2)).ravel()


def _layer(layer: Layer) -> dict[str, Any]:
    look = {"colour": layer.colour, "opacity": layer.opacity, "prisms": _rings(layer.prisms)}
    return look | {"triangles": flat(layer.triangles_m.round()), "lines": flat(layer.lines_m)}


def _rings(prisms: Prisms) -> list[list[Any]]:
    """Return each prism as its base, its top, its shell and its holes."""
    rings, owners = shapely.get_rings(prisms.polygons_m, return_index=True)
    corners_m, ring_of = shapely.get_coordinates(rings, return_index=True)
    listed = prisms.spans_m.round(2).tolist()
    cuts = np.flatnonzero(np.diff(ring_of)) + 1
    for owner, ring_m in zip(owners, np.split(corners_m, cuts), strict=False):
        listed[owner].append(flat(ring_m[:-1]))
    return listed
