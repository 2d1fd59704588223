"""The settings that come nearest to each paper's set-up, and those for passing as widely."""

from typing import Any

# As in the residual-TD3 paper: pairs in calm air with no shield, a reward that asks for the soft
# separation (eq. 15), and a bound on the residual that binds (eq. 32).
_PASSING_WIDELY = {
    "reward.proximity_m": 17,
    "reward.conflict_rate": 10,
    "reward.crash": 60,
    "residual.bound": 1.5,
    "teacher.buffer_m": 17,
    "training.crowds": False,
    "training.intruders": False,
    "training.shielded_share": 0,
    "training.flat_share": 0,
    "training.unlike_share": 0,
}

PRESETS: dict[str | None, dict[str, Any]] = {
    "wide": _PASSING_WIDELY
    | {
        "reward.wall_m": 4,
        "reward.wall_rate": 20,
        # Its flights are short, and its failures rare.
        "training.round_episodes": 120,
        "training.validation_episodes": 300,
    },
    "paper": _PASSING_WIDELY
    | {
        "tracker.ablation": "paper",
        "vehicle.max_jerk_mps3": 0,
        "planner.round_corners": False,
        "planner.longest_detour": 100,
        "planner.euclidean": True,
        "training.wall_features": False,
        "training.claim_features": False,
        "training.hold_s": 0,
        "training.whole_trips": True,
        "training.round_updates": 1000,
        # The cloning term of eq. 39 stays for the whole training.
        "training.cloning_weight": 1,
        "training.cloning_half_life": 10**9,
    },
}

MARL_PRESETS: dict[str | None, dict[str, Any]] = {
    "paper": {
        "vehicle.max_jerk_mps3": 0,
        "marl.ego_centric": False,
        "marl.repulsion_boost": 1,
        "marl.crash_boost": 1,
        "marl.plain_gain": 0,
        "marl.batch": 200,  # joint steps, in which about 1,024 UAVs act
        "marl.replay": 50_000,
        "marl.actor_rate": 1e-4,
        "marl.critic_rate": 5e-4,
        "marl.cooling_updates": 10**9,
        "marl.discount": 0.95,
        # Its section 5.5 brings in random layouts as a further test, so the main one is fixed.
        "marl.fixed_discs": True,
        "marl.extra_discs": 0,
        # It gives neither. An offset is all that there is to read of a neighbour.
        "marl.neighbour_width": 16,
        "marl.round_updates": 80,
    }
}
