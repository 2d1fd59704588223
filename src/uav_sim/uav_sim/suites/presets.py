"""The settings that come nearest to each paper's set-up."""

from typing import Any

PRESETS: dict[str | None, dict[str, Any]] = {
    "paper": {
        "tracker.ablation": "paper",
        "vehicle.max_jerk_mps3": 0,
        "planner.round_corners": False,
        "planner.longest_detour": 100,
        "training.wall_features": False,
        "training.claim_features": False,
        "training.crowds": False,
        "training.shielded_share": 0,
        "training.flat_share": 0,
        "training.hold_s": 0,
    }
}

MARL_PRESETS: dict[str | None, dict[str, Any]] = {
    "paper": {
        "vehicle.max_jerk_mps3": 0,
        "marl.ego_centric": False,
        "marl.repulsion_boost": 1,
        "marl.crash_boost": 1,
        "marl.plain_gain": 0,
        "marl.batch": 1024,
        "marl.replay": 50_000,
        "marl.actor_rate": 1e-4,
        "marl.critic_rate": 5e-4,
        "marl.cooling_updates": 10**9,
        "marl.discount": 0.95,
        "marl.extra_discs": 0,
    }
}
