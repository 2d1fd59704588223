"""The peers' own virtual environment."""

import os
import sys
from functools import cache

from scripts.installing import Installer
from scripts.steps import SetupError, Steps
from scripts.workspace import DEPENDENCIES, ROOT, TORCH

_VENV = ROOT / ".venv-peers"
PYTHON = _VENV / "bin" / "python"

# What each peer needs, with the peer itself last.
PEERS = {
    "dijkstra3d": ["numpy", "dijkstra3d==1.15.2"],  # it does not declare NumPy
    "pathfinding3d": ["numpy", "pathfinding3d==0.7.2"],
    "VMAS": [TORCH, "vmas==1.5.2"],
    "RVO2-3D": ["numpy", "scipy", "jt-Pyrvo23d==0.1.6"],
    "RVO2": ["numpy", "scipy", "pyrvo==0.4.3"],
    # It trains our networks, whose modules import the suite's own dependencies.
    "Stable-Baselines3": [TORCH, *DEPENDENCIES, "stable-baselines3==2.9.2"],
    "OMPL": [*DEPENDENCIES, "ompl==2.0.1"],  # it calls our test of a segment
    "BlueSky": ["bluesky-simulator==1.1.1"],
    "osmnx": ["osmnx==2.1.2"],
}


@cache
def obstacle_to(peer: str) -> str:
    """Install a peer if need be. Return why that failed, or nothing."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    steps = Steps(_VENV / "setup", ROOT, variables)
    create = [sys.executable, "-m", "venv", _VENV]
    try:
        steps.once("venv", str(ROOT), lambda: steps.run(f"Creating {_VENV.name}", create))
        Installer(_VENV, steps).once(peer, f"Installing {peer}", repr(PEERS[peer]), PEERS[peer])
    except SetupError as error:
        return str(error)
    return ""
