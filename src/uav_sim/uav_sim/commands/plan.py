"""`uav plan`."""

import json
from argparse import Namespace

from uav_core.city.catalogue import DEFAULT_CITY, load_city
from uav_core.errors import InputError
from uav_core.mission import empty_mission
from uav_core.routes import Code
from uav_core.scenario.overrides import Overrides
from uav_planner.planner import Planner

_NO_PATH_STATUS = 1


def main(options: Namespace) -> int:
    settings, name = Overrides(options.config, options.set).settings(), options.city or DEFAULT_CITY
    route = Planner(empty_mission(load_city(name), settings)).plan(options.start, options.goal)
    if options.json:
        verdict = {"code": int(route.code), "status": route.code.name.lower()}
        path = {"length_m": route.length_m, "path": route.points_m.tolist()}
        print(json.dumps(verdict | {"message": route.message} | path))
    if route.code in (Code.OUTSIDE_AIRSPACE, Code.START_BLOCKED, Code.GOAL_BLOCKED):
        raise InputError(f"{name}: {route.message}")
    if not options.json:
        print(route.message)
        for point_m in route.points_m:
            print("{:10.1f} {:10.1f} {:7.1f}".format(*point_m))
    return 0 if route.code == Code.OK else _NO_PATH_STATUS
