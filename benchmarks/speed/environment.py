"""The peers' own virtual environment."""

import os
import sys
from functools import cache

from scripts.steps import SetupError, Steps
from scripts.workspace import ROOT

_VENV = ROOT / ".venv-peers"
PYTHON = _VENV / "bin" / "python"

_TORCH = "torch==2.13.0"  # as ours
# What each peer needs, with the peer itself last.
PEERS = {
    "dijkstra3d": ["dijkstra3d==1.15.2"],
    "pathfinding3d": ["pathfinding3d==0.7.2"],
    "VMAS": [_TORCH, "vmas==1.5.2"],
    "RVO2-3D": ["numpy", "scipy", "jt-Pyrvo23d==0.1.6"],
    "RVO2": ["numpy", "scipy", "pyrvo==0.4.3"],
    "Stable-Baselines3": [_TORCH, "pydantic", "stable-baselines3==2.9.2"],
    "osmnx": ["osmnx==2.1.2"],
}


@cache
def obstacle_to(peer: str) -> str:
    """Install a peer if need be. Return why that failed, or nothing."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    steps = Steps(_VENV / "setup", ROOT, variables)
    create, install = [sys.executable, "-m", "venv", _VENV], [PYTHON, "-m", "pip", "install"]
    try:
        steps.once("venv", str(ROOT), lambda: steps.run(f"Creating {_VENV.name}", create))
        steps.once(
            peer,
            repr(PEERS[peer]),
            lambda: steps.run(f"Installing {peer}", [*install, *PEERS[peer]]),
        )
    except SetupError as error:
        return str(error)
    return ""
