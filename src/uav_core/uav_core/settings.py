"""Every gain, weight and limit: its default, its range and its meaning."""

from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

TOP_SPEED_RANGE_MPS = (0.1, 100.0)


class Model(BaseModel):
    """Checked, unchangeable data that refuses unknown keys and NaN."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )


def _setting(default: float, low: float, high: float, meaning: str) -> Any:
    return Field(default, ge=low, le=high, description=meaning)


class WorldSettings(Model):
    step_s: float = _setting(0.1, 0.01, 1, "Length of a step")
    arrival_m: float = _setting(5, 0.1, 100, "A flight arrives this near to a goal in the air")
    max_steps: int = _setting(0, 0, 10**9, "An episode ends at this step; 0 for no such limit")
    patience_s: float = _setting(
        300, 0, 10**6, "A flight times out after this plus three times its route at top speed"
    )
    replan_delay_s: float = _setting(0.5, 0, 10, "From asking for a route until it takes effect")
    sensing_m: float = _setting(150, 0, 10**4, "Controllers see at least the UAVs this near")


class AirspaceSettings(Model):
    floor_m: float = _setting(10, 0, 2000, "Lowest height outside a take-off or landing column")
    ceiling_m: float = _setting(120, 0, 2000, "Greatest height; equal to the floor for flat flight")
    margin_m: float = _setting(100, 0, 10**5, "How far it reaches past the outermost building")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.floor_m > self.ceiling_m:
            raise ValueError("floor_m is above ceiling_m")
        return self

    @property
    def is_flat(self) -> bool:
        return self.floor_m == self.ceiling_m


class VehicleSettings(Model):
    max_speed_mps: float = _setting(
        20, *TOP_SPEED_RANGE_MPS, "Top speed, for flights that give none"
    )
    max_climb_mps: float = _setting(6, 0.1, 100, "Top speed up or down")
    max_accel_mps2: float = _setting(5, 0.1, 100, "Limit on each horizontal axis")
    max_vertical_accel_mps2: float = _setting(
        5, 0.1, 100, "Limit on the vertical axis; follows max_accel_mps2 unless set"
    )

    @model_validator(mode="before")
    @classmethod
    def _vertical_follows(cls, given: Any) -> Any:
        if isinstance(given, dict) and "max_accel_mps2" in given:
            return {"max_vertical_accel_mps2": given["max_accel_mps2"], **given}
        return given


class SeparationSettings(Model):
    collision_m: float = _setting(4, 0.01, 500, "Two UAVs nearer than this have collided")
    hard_m: float = _setting(8, 0.01, 500, "The separation that the shield keeps")
    soft_m: float = _setting(25, 0.01, 1000, "The monitor reports pairs nearer than this")
    wall_m: float = _setting(0, 0, 40, "A UAV nearer than this to a wall or zone has hit it")
    prediction_s: float = _setting(5, 0, 60, "How far ahead the monitor predicts conflicts")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.collision_m <= self.hard_m <= self.soft_m:
            raise ValueError("collision_m, hard_m and soft_m must rise in that order")
        return self


class ColumnSettings(Model):
    radius_m: float = _setting(1, 0.2, 20, "Radius of a take-off or landing column")
    touchdown_m: float = _setting(0.05, 0.01, 1, "A landing ends this near above the pad")
    queue_m: float = _setting(35, 0, 1000, "A UAV waits this far before a column that is taken")


class PlannerSettings(Model):
    cell_m: float = _setting(5, 1, 100, "Spacing of the grid")
    clearance_m: float = _setting(
        5, 0.1, 100, "Kept from walls, roofs and zones; halved where no such route exists"
    )
    altitude_weight: float = _setting(1, 0, 100, "Cost of a metre up or down, in metres flown")
    turn_weight: float = _setting(0.5, 0, 100, "Cost of a turn of one radian, in cells flown")
    proximity_weight: float = _setting(0.3, 0, 100, "Extra cost of a metre right at the clearance")
    proximity_m: float = _setting(5, 0.1, 100, "That cost fades to nothing this much further out")
    heuristic_weight: float = _setting(1.3, 1, 10, "1 finds the cheapest grid path; more is faster")
    max_expansions: int = _setting(4_000_000, 1, 10**8, "The search limit")


class TrackerSettings(Model):
    ablation: int = _setting(
        0, 0, 5, "0 ours; 1 the paper's; undamped: 2 recapture, 3 monotonic, 4 global, 5 naive"
    )
    fixed_look_ahead_m: float = _setting(10, 0.1, 1000, "The look-ahead of the paper's tracker")
    position_gain: float = _setting(4, 0.01, 100, "Kp, in 1/s^2")
    damping_gain: float = _setting(4, 0.01, 100, "Kd, in 1/s. The look-ahead is Kd / Kp seconds")
    window_m: float = _setting(20, 1, 1000, "How far ahead of its progress a UAV is looked for")
    recapture_m: float = _setting(20, 0.1, 1000, "Further off its path, a UAV heads straight back")
    braking_share: float = _setting(0.7, 0.05, 1, "Share of the acceleration planned for slowing")
    turning_share: float = _setting(0.6, 0.05, 1, "Share of the acceleration planned for corners")
    sight_margin_m: float = _setting(2, 0, 50, "The line to the aim point keeps this from walls")
    stall_s: float = _setting(3, 0.1, 600, "So long without headway is a deadlock")
    escape_s: float = _setting(3, 0, 60, "Longest escape from a deadlock")
    escape_m: float = _setting(30, 1, 500, "An escape aims 40% to 100% of this away")
    replan_m: float = _setting(25, 1, 10**4, "Further off its path, a UAV is lost")
    replan_after_s: float = _setting(1, 0.01, 600, "A UAV lost for so long asks for a new route")


class ResidualSettings(Model):
    bound: float = _setting(2, 0, 2, "Largest correction to the reference action, on each axis")


class TeacherSettings(Model):
    horizon_s: float = _setting(10, 0.1, 60, "It reacts to closest approaches this soon")
    buffer_m: float = _setting(
        2.8, 0.1, 100, "It wants to pass this far outside the hard separation"
    )
    sidestep_mps: float = _setting(5, 0, 100, "Change to the reference velocity for one conflict")
    largest_mps: float = _setting(14, 0, 100, "Largest change for all conflicts together")
    right_m: float = _setting(5.6, 0, 100, "Bias towards passing on the right")
    vertical_m: float = _setting(3, 0, 100, "Bias towards passing above or below, by priority")


class OrcaSettings(Model):
    horizon_s: float = _setting(5, 0.1, 60, "Velocities stay clear of other UAVs for so long")
    buffer_m: float = _setting(3, 0, 100, "Added to the hard separation")
    wall_horizon_s: float = _setting(1.5, 0.1, 60, "Velocities stay clear of walls for so long")
    wall_margin_m: float = _setting(4, 0, 100, "Kept from walls")
    max_neighbours: int = _setting(30, 1, 1000, "How many of the nearest UAVs count")
    keep_right_mps: float = _setting(0.5, 0, 10, "Bias that breaks symmetric encounters")


class ShieldSettings(Model):
    wall_margin_m: float = _setting(1, 0.01, 50, "Kept from walls, roofs and no-fly zones")


class RewardSettings(Model):
    """A second of flight lost counts -1. Each rate is for one second."""

    arrival: float = _setting(0.1, 0, 1000, "Goal: for arriving")
    deviation_rate: float = _setting(0.02, 0, 1000, "Reference: a hard separation off the route")
    crash: float = _setting(10, 0, 1000, "Safety: for a collision, or leaving the airspace")
    proximity_rate: float = _setting(10, 0, 1000, "Safety: at no distance from a UAV")
    proximity_m: float = _setting(2, 0.01, 100, "That fades out this far past the hard separation")
    wall_rate: float = _setting(5, 0, 1000, "Safety: at no distance from a wall")
    wall_m: float = _setting(2.5, 0.01, 100, "That fades out this far from the wall")
    shield_rate: float = _setting(2, 0, 1000, "Safety: while the shield changes the action")
    effort_rate: float = _setting(0.01, 0, 1000, "Smoothness: for the squared action")
    jerk_rate: float = _setting(0.02, 0, 1000, "Smoothness: for the action's squared change")
    climb_rate: float = _setting(0.005, 0, 1000, "Smoothness: at the top vertical speed")


class TrainingSettings(Model):
    demonstrations: int = _setting(80, 1, 10**5, "Episodes recorded when no bags are given")
    cloning_updates: int = _setting(2000, 0, 10**9, "Updates of behaviour cloning")
    offline_updates: int = _setting(1000, 0, 10**9, "Then, updates on the bags alone")
    round_updates: int = _setting(600, 1, 10**9, "Then, updates for each round of flights")
    round_episodes: int = _setting(80, 1, 10**4, "Episodes in a round")
    validation_updates: int = _setting(6000, 1, 10**9, "Between validations and checkpoints")
    validation_episodes: int = _setting(160, 1, 10**4, "Episodes of a validation, in each city")
    batch: int = _setting(256, 1, 10**5, "Transitions in an update")
    replay: int = _setting(300_000, 100, 10**7, "Transitions kept from flights, and from bags")
    demonstration_share: float = _setting(0.125, 0, 1, "Of a batch, once flights have begun")
    neighbour_width: int = _setting(48, 1, 1024, "Units in the two layers that read a neighbour")
    trunk_width: int = _setting(128, 1, 4096, "Units in the two layers after them")
    actor_rate: float = _setting(3e-4, 0, 1, "Adam's first learning rate for the actor")
    critic_rate: float = _setting(1e-3, 0, 1, "The same for the critics, and for cloning")
    cooling_updates: int = _setting(40_000, 1, 10**9, "After so many, rates and noise have halved")
    target_rate: float = _setting(0.02, 0, 1, "Tau: how fast the target networks follow")
    averaging_rate: float = _setting(0.002, 0, 1, "How fast the actor that is saved follows")
    critics: int = _setting(2, 1, 2, "The target is the lower of so many critics")
    actor_delay: int = _setting(2, 1, 100, "Updates of the critics for one of the actor")
    smoothing: float = _setting(0.1, 0, 2, "Noise on the target action, cut off at 2.5 times this")
    exploration: float = _setting(0.4, 0, 2, "First standard deviation of the noise in flight")
    hold_s: float = _setting(0.5, 0, 10, "Length of a transition, for which the noise is held")
    horizon_s: float = _setting(7, 0.1, 1000, "Time constant of the discount")
    cloning_weight: float = _setting(5, 0, 1000, "Lambda: the cloning regulariser, on the bags")
    cloning_half_life: int = _setting(1000, 1, 10**9, "Updates in which it then halves")
    shielded_share: float = _setting(0.5, 0, 1, "Share of rounds flown with the shield")
    flat_share: float = _setting(0.12, 0, 1, "Share of rounds flown at one height")
    wall_features: int = _setting(1, 0, 1, "0 hides the walls from the policy")
    claim_features: int = _setting(1, 0, 1, "0 hides the neighbours' stopping segments from it")
    crowds: int = _setting(1, 0, 1, "0 leaves the crowd tasks out")


class FieldSettings(Model):
    """The potential-field reward of the APF-MADDPG paper, for one UAV and step."""

    near_gain: float = _setting(15, 0, 10**4, "Lambda 1: for a metre of progress near the goal")
    middle_gain: float = _setting(10, 0, 10**4, "Lambda 2: the same, further out")
    far_gain: float = _setting(8, 0, 10**4, "Lambda 3: the same, far from the goal")
    near_m: float = _setting(10, 0, 10**4, "The near band ends this far from the goal")
    middle_m: float = _setting(30, 0, 10**4, "The middle band ends this far from it")
    repulsion: float = _setting(6, 0, 10**6, "Eta: the gain of the repulsion")
    influence_m: float = _setting(8, 1, 1000, "Hazards repel within this distance")
    arrival: float = _setting(100, 0, 10**6, "For arriving")
    crash: float = _setting(200, 0, 10**6, "Taken off for a collision")
    boundary: float = _setting(200, 0, 10**6, "Taken off for leaving the airspace")


class BarrierSettings(Model):
    """The control barrier function of `cbf-maddpg`."""

    buffer_m: float = _setting(0.3, 0, 100, "Kept beyond the distance of a collision")
    braking_share: float = _setting(0.7, 0.05, 1, "Share of the acceleration that it counts on")
    decay: float = _setting(0.8, 0.01, 1, "The barrier may shrink by this share in a step")


class MarlSettings(Model):
    """The training of APF-MADDPG and its baselines. A joint step holds all UAVs of an episode."""

    ego_centric: int = _setting(1, 0, 1, "0 gives the policy the paper's observation")
    repulsion_boost: float = _setting(15, 0, 10**4, "Learners feel the repulsion so many times")
    crash_boost: float = _setting(2, 0, 100, "They feel a crash, or leaving, so many times")
    plain_gain: float = _setting(10, 0, 10**4, "Without the field, the pay for a metre of progress")
    discount: float = _setting(0.975, 0, 1, "Gamma, for a step")
    batch: int = _setting(48, 1, 10**5, "Joint steps in an update")
    replay: int = _setting(60_000, 2000, 10**7, "Joint steps kept")
    round_episodes: int = _setting(12, 1, 1000, "Episodes in a round, which share their obstacles")
    extra_discs: int = _setting(6, 0, 20, "A round has up to so many more than the suite's six")
    round_updates: int = _setting(40, 1, 10**9, "Updates for each round")
    validation_updates: int = _setting(4000, 1, 10**9, "Between validations")
    validation_arenas: int = _setting(40, 1, 10**4, "A validation flies a round in each")
    neighbour_width: int = _setting(48, 1, 1024, "Units in the two layers that read a neighbour")
    trunk_width: int = _setting(128, 1, 4096, "Units in the two layers after them")
    actor_rate: float = _setting(5e-4, 0, 1, "Adam's first learning rate for the actor")
    critic_rate: float = _setting(1.5e-3, 0, 1, "The same for the critics")
    cooling_updates: int = _setting(30_000, 1, 10**9, "After so many, rates and noise have halved")
    target_rate: float = _setting(0.02, 0, 1, "Tau: how fast the target networks follow")
    averaging_rate: float = _setting(0.003, 0, 1, "How fast the actor that is saved follows")
    exploration: float = _setting(0.4, 0.01, 2, "First standard deviation of the noise in flight")
    priority: float = _setting(0.6, 0, 1, "Alpha of the prioritised replay; 0 samples evenly")
    importance: float = _setting(0.4, 0, 1, "First beta of its weights, which rises towards 1")
    rollback_share: float = _setting(0.8, 0, 1, "K: below this share of the best success; 0 never")
    rollback_episodes: int = _setting(200, 1, 10**6, "The window of that success")
    rollback_floor: float = _setting(0.5, 0, 1, "A lower success is not worth going back to")
    smoothing: float = _setting(0.1, 0, 2, "matd3: noise on the target actions")
    ppo_rounds: int = _setting(20, 1, 10**4, "mappo: rounds flown with one policy")
    ppo_epochs: int = _setting(3, 1, 100, "mappo: passes over them")
    ppo_batch: int = _setting(128, 1, 10**5, "mappo: joint steps in an update")
    ppo_rate: float = _setting(2.5e-4, 0, 1, "mappo: the first learning rate of its actor")
    ppo_clip: float = _setting(0.2, 0.01, 1, "mappo: the clip of the probability ratio")
    ppo_trace: float = _setting(0.9, 0, 1, "mappo: lambda of the advantage estimate")


class Settings(Model):
    world: WorldSettings = WorldSettings()
    airspace: AirspaceSettings = AirspaceSettings()
    vehicle: VehicleSettings = VehicleSettings()
    separation: SeparationSettings = SeparationSettings()
    column: ColumnSettings = ColumnSettings()
    planner: PlannerSettings = PlannerSettings()
    tracker: TrackerSettings = TrackerSettings()
    residual: ResidualSettings = ResidualSettings()
    teacher: TeacherSettings = TeacherSettings()
    orca: OrcaSettings = OrcaSettings()
    shield: ShieldSettings = ShieldSettings()
    reward: RewardSettings = RewardSettings()
    training: TrainingSettings = TrainingSettings()
    field: FieldSettings = FieldSettings()
    barrier: BarrierSettings = BarrierSettings()
    marl: MarlSettings = MarlSettings()

    @model_validator(mode="after")
    def _shield_clears_walls(self) -> Self:
        if self.shield.wall_margin_m <= self.separation.wall_m:
            raise ValueError("shield.wall_margin_m must be above separation.wall_m")
        return self

    def flat(self) -> dict[str, float]:
        """Return every value under its dotted name, such as `vehicle.max_speed_mps`."""
        return {f"{name}.{key}": value for name, section in self for key, value in section}

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """Return a checked copy with the given dotted names changed."""
        sections = self.model_dump()
        for dotted, value in changes.items():
            section, key = dotted.split(".")
            sections[section][key] = value
        return Settings.model_validate(sections)

    def packed(self) -> "Settings":
        """Return the values as one NumPy record, which kernels read by the same names.

        Outside kernels it has no attributes: a record that has them adds 10 µs to every call.
        """
        values = tuple(tuple(value for _, value in section) for _, section in self)
        return cast("Settings", np.array([values], dtype=_PACKED)[0])


def _record_type(model: type[BaseModel]) -> np.dtype[Any]:
    kinds: dict[str, Any] = {name: field.annotation for name, field in model.model_fields.items()}
    return np.dtype(
        [(name, _record_type(k) if issubclass(k, BaseModel) else k) for name, k in kinds.items()],
        align=True,
    )


_PACKED = _record_type(Settings)
