"""Train Stable-Baselines3's PPO on the suite, and then fly it.

./uav test --version  # installs Stable-Baselines3, with a torch that suits the machine
.venv/bin/python examples/sb3_pilot.py 100000
./uav evaluate stress --controller examples/sb3_pilot.py --episodes 20
"""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from uav_core.arrays import Floats
from uav_core.controller import Batch
from uav_sim.envs import AvoidanceEnv, observations, wanted_actions

MODEL = "ppo_pilot.zip"

torch.set_num_threads(1)  # an evaluation already has a process on each core


class MarlActor:
    def __init__(self) -> None:
        self._model = PPO.load(MODEL, device="cpu")

    def act(self, batch: Batch) -> Floats:
        return wanted_actions(
            batch, self._model.predict(observations(batch), deterministic=True)[0]
        )


if __name__ == "__main__":
    flights = make_vec_env(lambda: AvoidanceEnv(suite="crowd", case="canyon"), n_envs=4, seed=0)
    calm = {"log_std_init": -2.0}  # a small residual is already a firm push
    model = PPO(
        "MlpPolicy", flights, n_steps=256, batch_size=256, policy_kwargs=calm, seed=0, device="cpu"
    )
    model.learn(int(sys.argv[1])).save(MODEL)
