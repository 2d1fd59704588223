"""The two mission formats: QGroundControl's .plan, and QGC WPL 110."""

from typing import Any

import orjson
import shapely

from uav_core.city.model import City
from uav_sim.export.fences import Fences
from uav_sim.export.items import AltitudeFrame, Command, Item, altitude_frame, home, mission_items
from uav_sim.export.itineraries import Itinerary

_ALTITUDE_MODES = {AltitudeFrame.SEA_LEVEL: 2, AltitudeFrame.TERRAIN: 4}  # QGroundControl's own
# MAV_AUTOPILOT: any, or ArduPilot, since PX4 flies no mission above terrain.
_FIRMWARES = {AltitudeFrame.SEA_LEVEL: 0, AltitudeFrame.TERRAIN: 3}
_QUADROTOR = 2  # MAV_TYPE


def wpl_file(city: City, itinerary: Itinerary) -> bytes:
    """Return a flight as QGC WPL 110, with its home in row 0."""
    first = Item(Command.WAYPOINT, AltitudeFrame.SEA_LEVEL, (0.0,) * 4, home(city, itinerary))
    lines = ["QGC WPL 110"]
    for index, item in enumerate([first, *mission_items(city, itinerary)]):
        numbers = (f"{number or 0.0:.7f}" for number in (*item.parameters, *item.position))
        row = (index, int(index == 0), item.frame.value, item.command.value, *numbers, 1)
        lines.append("\t".join(map(str, row)))
    return "\n".join([*lines, ""]).encode()


def plan_file(city: City, itinerary: Itinerary, fences: Fences) -> bytes:
    """Return a flight and its fences as a QGroundControl plan."""
    frame, items = altitude_frame(city), mission_items(city, itinerary)
    top_mps = itinerary.speeds_mps.max().round(2).item()
    document = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "uav",
        "mission": {
            "version": 2,
            "firmwareType": _FIRMWARES[frame],
            "vehicleType": _QUADROTOR,
            "globalPlanAltitudeMode": _ALTITUDE_MODES[frame],
            "cruiseSpeed": top_mps,
            "hoverSpeed": top_mps,
            "plannedHomePosition": home(city, itinerary),
            "items": [_simple_item(item, number) for number, item in enumerate(items, 1)],
        },
        "geoFence": _geofence(city, fences),
        "rallyPoints": {"version": 2, "points": []},
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _simple_item(item: Item, number: int) -> dict[str, Any]:
    entry = {
        "type": "SimpleItem",
        "doJumpId": number,
        "command": item.command.value,
        "frame": item.frame.value,
        "params": [*item.parameters, *item.position],
        "autoContinue": True,
    }
    if item.frame in _ALTITUDE_MODES:
        mode = _ALTITUDE_MODES[item.frame]
        entry |= {"AltitudeMode": mode, "Altitude": item.position[2], "AMSLAltAboveTerrain": None}
    return entry


def _geofence(city: City, fences: Fences) -> dict[str, Any]:
    def lat_lon(shape_m: Any) -> list[list[float]]:
        return city.frame.to_globe(shapely.get_coordinates(shape_m))[:, ::-1].round(7).tolist()

    keep_out = {"version": 1, "inclusion": False}
    clockwise_m = (shapely.orient_polygons(own, exterior_cw=True) for own in fences.polygons_m)
    return {
        "version": 2,
        "polygons": [{**keep_out, "polygon": lat_lon(own)[:-1]} for own in clockwise_m],
        "circles": [
            {**keep_out, "circle": {"center": lat_lon(centre_m)[0], "radius": round(radius_m, 2)}}
            for centre_m, radius_m in fences.circles_m
        ],
    }
