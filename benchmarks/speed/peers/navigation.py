"""VMAS's `navigation` with collisions on. Only its step is timed, and not choosing the actions."""

from functools import partial
from pathlib import Path

import torch
import vmas

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed

_STEPS = 15


def steps(folder: Path, setting: str) -> Run:
    worlds = int(setting.split()[0])
    torch.set_num_threads(1)
    environment = vmas.make_env("navigation", worlds, seed=0, n_agents=work.FLEET, collisions=True)

    @torch.inference_mode()
    def run(lap: int) -> Lap:
        observed, seconds = environment.reset(), 0.0
        before = torch.stack(observed)[..., 4:6].norm(dim=-1).mean()  # from each goal to its agent
        for _ in range(_STEPS):
            actions = [(-4 * sight[:, 4:6] - sight[:, 2:4]).clamp(-1, 1) for sight in observed]
            step_s, (observed, *_) = timed(partial(environment.step, actions))
            seconds += step_s
        after = torch.stack(observed)[..., 4:6].norm(dim=-1).mean()
        return Lap(seconds, _STEPS * worlds * work.FLEET, {"way_made": float(1 - after / before)})

    return run
