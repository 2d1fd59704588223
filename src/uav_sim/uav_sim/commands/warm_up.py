"""Compile the kernels by flying a little, so that later commands find them in the cache."""

import tempfile
from pathlib import Path

import numpy as np

from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.codec import decode_into, encode_measured, encode_references
from uav_core.plugins.loader import BUILT_IN, DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_marl.algorithms import RECIPES
from uav_sim import DEFAULT_SCENARIO
from uav_sim.engine.recording import record
from uav_sim.report.folder import write_results


def main() -> None:
    """Fly a few steps with each built-in controller, and call the kernels that only nodes use."""
    mission = load_scenario(DEFAULT_SCENARIO)
    mission = mission.but(settings=mission.settings.changed({"world.max_steps": 5}))
    for controller in BUILT_IN.keys() - {
        *RECIPES,
        "apf-maddpg-3d",
    }:  # those compile on their first flight
        with tempfile.TemporaryDirectory() as folder:
            record(mission.but(controller=controller), Path(folder), domain_id=0)
            if controller == DEFAULT_CONTROLLER:
                write_results(Path(folder))
    # What only nodes call.
    fleet = Fleet(mission, mission.spec.episodes)
    rows = np.arange(1)
    decode_into(topics.MEASURED, encode_measured(fleet, rows), fleet.uavs)
    decode_into(topics.REFERENCE, encode_references(fleet, rows)[0], fleet.commands)


if __name__ == "__main__":
    main()
