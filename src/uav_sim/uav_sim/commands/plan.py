"""`uav plan`: plan one path through a city."""

import json
from argparse import Namespace

from uav_core.city.catalogue import DEFAULT_CITY, load_city
from uav_core.mission.model import empty_mission
from uav_core.mission.routes import Code
from uav_core.scenario.overrides import Overrides
from uav_core.support.errors import InputError, collecting, raise_if_any
from uav_sim.engine.planning import BAD_END_CODES, plan_between

_NO_PATH_STATUS = 1


def main(options: Namespace) -> int:
    """Print the path as text or JSON. Return 0 if there is one, and 1 if not."""
    problems: list[str] = []
    name = options.city or DEFAULT_CITY
    settings = Overrides(options.config, options.set).valid_settings(None, problems)
    with collecting(problems):
        city = load_city(name)
        route = plan_between(empty_mission(city, settings), options.start, options.goal)
    raise_if_any(problems)
    points_m = route.points_m.reshape(-1, 3)
    heights_m = points_m[:, 2] - city.ground_z_m(points_m)
    on_globe = [
        {"lat": round(lat, 7), "lon": round(lon, 7), "alt_m": alt_m}
        for (lon, lat), alt_m in zip(
            city.frame.to_globe(points_m[:, :2]).tolist(), heights_m.tolist(), strict=True
        )
    ]
    if options.json:
        verdict = {"code": int(route.code), "status": route.code.name.lower()}
        path = {"length_m": route.length_m, "path": points_m.tolist(), "path_degrees": on_globe}
        print(json.dumps(verdict | {"message": route.message} | path))
    if route.code in BAD_END_CODES:
        raise InputError(f"{name}: {route.message}")
    if not options.json:
        print(route.message)
        is_in_degrees = any(isinstance(end, dict) for end in (options.start, options.goal))
        for point_m, place in zip(points_m, on_globe, strict=True):
            degrees = "   lat={lat:.7f},lon={lon:.7f}".format(**place) if is_in_degrees else ""
            print("{:10.1f} {:10.1f} {:7.1f}".format(*point_m) + degrees)
    return 0 if route.code == Code.OK else _NO_PATH_STATUS
