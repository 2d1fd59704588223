"""The sections of the settings that belong to the learned policies."""

from uav_core.settings.fields import setting, switch
from uav_core.support.model import Model


class RewardSettings(Model):
    """The residual policy's reward. A second of flight lost counts -1; rates are per second."""

    arrival: float = setting(0.1, 0, 1000, "Goal: for arriving")
    deviation_rate: float = setting(0.02, 0, 1000, "Reference: a hard separation off the route")
    crash: float = setting(10, 0, 1000, "Safety: for a collision, or leaving the airspace")
    proximity_rate: float = setting(10, 0, 1000, "Safety: at no distance from a UAV")
    proximity_m: float = setting(2.5, 0.01, 100, "That fades out so far past the hard separation")
    conflict_rate: float = setting(20, 0, 1000, "Safety: for each UAV within the hard separation")
    wall_rate: float = setting(5, 0, 1000, "Safety: at no distance from a wall")
    wall_m: float = setting(2.5, 0.01, 100, "That fades out this far from the wall")
    shield_rate: float = setting(1.5, 0, 1000, "Safety: while the shield changes the action")
    effort_rate: float = setting(0.01, 0, 1000, "Smoothness: for the squared action")
    jerk_rate: float = setting(0.02, 0, 1000, "Smoothness: for the action's squared change")
    climb_rate: float = setting(0.005, 0, 1000, "Smoothness: at the top vertical speed")


class TrainingSettings(Model):
    """The training of the residual policy: behaviour cloning, then TD3 or DDPG."""

    demonstrations: int = setting(80, 1, 10**5, "Episodes recorded when no bags are given")
    cloning_updates: int = setting(2000, 0, 10**9, "Updates of behaviour cloning")
    offline_updates: int = setting(1000, 0, 10**9, "Then, updates on the bags alone")
    round_updates: int = setting(500, 1, 10**9, "Then, updates for each round of flights")
    round_episodes: int = setting(48, 1, 10**4, "Episodes in a round")
    validation_updates: int = setting(5000, 1, 10**9, "Between validations and checkpoints")
    validation_episodes: int = setting(40, 1, 10**4, "Episodes of a validation, in each city")
    batch: int = setting(256, 1, 10**5, "Transitions in an update")
    replay: int = setting(300_000, 100, 10**7, "Transitions kept from flights, and from bags")
    demonstration_share: float = setting(0.125, 0, 1, "Of a batch, once flights have begun")
    neighbour_width: int = setting(48, 1, 1024, "Units in the two layers that read a neighbour")
    trunk_width: int = setting(128, 1, 4096, "Units in the two layers after them")
    actor_rate: float = setting(3e-4, 0, 1, "Adam's first learning rate for the actor")
    critic_rate: float = setting(1e-3, 0, 1, "The same for the critics, and for cloning")
    cooling_updates: int = setting(40_000, 1, 10**9, "After so many, rates and noise have halved")
    target_rate: float = setting(0.02, 0, 1, "Tau: how fast the target networks follow")
    averaging_rate: float = setting(0.002, 0, 1, "How fast the actor that is saved follows")
    critics: int = setting(2, 1, 2, "The target is the lower of so many critics")
    actor_delay: int = setting(2, 1, 100, "Updates of the critics for one of the actor")
    smoothing: float = setting(0.1, 0, 2, "Noise on the target action, cut off at 2.5 times this")
    exploration: float = setting(0.4, 0, 2, "First standard deviation of the noise in flight")
    hold_s: float = setting(0.5, 0, 10, "Length of a transition, for which the noise is held")
    horizon_s: float = setting(7, 0.1, 1000, "Time constant of the discount")
    cloning_weight: float = setting(5, 0, 1000, "Lambda: the cloning regulariser, on the bags")
    cloning_half_life: int = setting(1000, 1, 10**9, "Updates in which it then halves")
    shielded_share: float = setting(0.65, 0, 1, "Share of rounds flown with the shield")
    flat_share: float = setting(0.12, 0, 1, "Share of rounds flown at one height")
    disturbed_share: float = setting(0.35, 0, 1, "Share of the shielded rounds that are disturbed")
    unlike_share: float = setting(0.12, 0, 1, "Share of rounds flown by unlike vehicles")
    wall_features: bool = switch(True, "The policy sees walls")
    claim_features: bool = switch(True, "It sees the neighbours' stopping segments")
    crowds: bool = switch(True, "Train on the crowd tasks too")
    intruders: bool = switch(True, "Train on the intruder tasks too")
    whole_trips: bool = switch(False, "Fly whole nominal and stress tasks, not only the meetings")


class FieldSettings(Model):
    """The potential-field reward of the APF-MADDPG paper, for one UAV and step."""

    near_gain: float = setting(15, 0, 10**4, "Lambda 1: for a metre of progress near the goal")
    middle_gain: float = setting(10, 0, 10**4, "Lambda 2: the same, further out")
    far_gain: float = setting(8, 0, 10**4, "Lambda 3: the same, far from the goal")
    near_m: float = setting(10, 0, 10**4, "The near band ends this far from the goal")
    middle_m: float = setting(30, 0, 10**4, "The middle band ends this far from it")
    repulsion: float = setting(6, 0, 10**6, "Eta: the gain of the repulsion")
    influence_m: float = setting(8, 1, 1000, "Hazards repel within this distance")
    arrival: float = setting(100, 0, 10**6, "For arriving")
    crash: float = setting(200, 0, 10**6, "Taken off for a collision")
    boundary: float = setting(200, 0, 10**6, "Taken off for leaving the airspace")


class BarrierSettings(Model):
    """The control barrier function of `cbf-maddpg`."""

    buffer_m: float = setting(0.3, 0, 100, "Kept beyond the distance of a collision")
    braking_share: float = setting(0.7, 0.05, 1, "Share of the acceleration that it counts on")
    decay: float = setting(0.8, 0.01, 1, "The barrier may shrink by this share in a step")


class MarlSettings(Model):
    """The training of APF-MADDPG and its baselines. A joint step holds all UAVs of an episode."""

    ego_centric: bool = switch(True, "Use our observation; false gives the paper's")
    encoded: bool = switch(True, "The paper's observation is rescaled, and turned towards the goal")
    repulsion_boost: float = setting(15, 0, 10**4, "Learners feel the repulsion so many times")
    crash_boost: float = setting(2, 0, 100, "They feel a crash, or leaving, so many times")
    plain_gain: float = setting(10, 0, 10**4, "Without the field, the pay for a metre of progress")
    discount: float = setting(0.975, 0, 1, "Gamma, for a step")
    batch: int = setting(48, 1, 10**5, "Joint steps in an update")
    replay: int = setting(60_000, 2000, 10**7, "Joint steps kept")
    round_episodes: int = setting(12, 1, 1000, "Episodes in a round, which share their obstacles")
    fixed_discs: bool = switch(False, "Every arena has the same discs, in the suite too")
    extra_discs: int = setting(6, 0, 20, "A round has up to so many more than the suite's six")
    round_updates: int = setting(40, 1, 10**9, "Updates for each round")
    validation_updates: int = setting(4000, 1, 10**9, "Between validations")
    validation_arenas: int = setting(40, 1, 10**4, "A validation flies a round in each")
    neighbour_width: int = setting(48, 1, 1024, "Units in the two layers that read a neighbour")
    trunk_width: int = setting(128, 1, 4096, "Units in the two layers after them")
    actor_rate: float = setting(5e-4, 0, 1, "Adam's first learning rate for the actor")
    critic_rate: float = setting(1.5e-3, 0, 1, "The same for the critics")
    cooling_updates: int = setting(30_000, 1, 10**9, "After so many, rates and noise have halved")
    target_rate: float = setting(0.02, 0, 1, "Tau: how fast the target networks follow")
    averaging_rate: float = setting(0.003, 0, 1, "How fast the actor that is saved follows")
    exploration: float = setting(0.4, 0.01, 2, "First standard deviation of the noise in flight")
    priority: float = setting(0.6, 0, 1, "Alpha of the prioritised replay; 0 samples evenly")
    importance: float = setting(0.4, 0, 1, "First beta of its weights, which rises towards 1")
    rollback_share: float = setting(0.8, 0, 1, "K: below this share of the best success; 0 never")
    rollback_episodes: int = setting(200, 1, 10**6, "The window of that success")
    rollback_floor: float = setting(0.5, 0, 1, "A lower success is not worth going back to")
    smoothing: float = setting(0.1, 0, 2, "matd3: noise on the target actions")
    ppo_rounds: int = setting(20, 1, 10**4, "mappo: rounds flown with one policy")
    ppo_epochs: int = setting(3, 1, 100, "mappo: passes over them")
    ppo_batch: int = setting(128, 1, 10**5, "mappo: joint steps in an update")
    ppo_rate: float = setting(2.5e-4, 0, 1, "mappo: the first learning rate of its actor")
    ppo_clip: float = setting(0.2, 0.01, 1, "mappo: the clip of the probability ratio")
    ppo_trace: float = setting(0.9, 0, 1, "mappo: lambda of the advantage estimate")
