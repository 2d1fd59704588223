"""Compile the kernels by flying a little, so that later commands find them in the cache."""

import tempfile
from pathlib import Path

from uav_core.loader import BUILT_IN, DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_marl.algorithms import RECIPES
from uav_sim import DEFAULT_SCENARIO
from uav_sim.engines import record
from uav_sim.report.folder import write_results


def main() -> None:
    mission = load_scenario(DEFAULT_SCENARIO)
    mission = mission.but(settings=mission.settings.changed({"world.max_steps": 5}))
    for controller in BUILT_IN.keys() - RECIPES.keys():  # those compile when they first fly
        with tempfile.TemporaryDirectory() as folder:
            record(mission.but(controller=controller), Path(folder), domain_id=0)
            if controller == DEFAULT_CONTROLLER:
                write_results(Path(folder))


if __name__ == "__main__":
    main()
