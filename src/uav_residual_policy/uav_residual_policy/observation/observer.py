"""From the perceived fleet to the observations of the UAVs that are near a conflict."""

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import as_met_by
from uav_core.fleet.neighbours import Neighbours, neighbours_of
from uav_core.fleet.perception import Perception
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel
from uav_core.numeric.vectors import vec
from uav_core.vehicle.columns import has_right_of_way
from uav_residual_policy.observation.body import heading_of
from uav_residual_policy.observation.layout import (
    MOST_THREATS,
    OWN,
    OWN_WIDTH,
    THREAT,
    THREAT_WIDTH,
    FeatureSet,
    Observations,
)
from uav_residual_policy.observation.own import fill_own
from uav_residual_policy.observation.suspects import find_suspects
from uav_residual_policy.observation.threats import Caution, fill_claims, fill_threat, rank_threats
from uav_residual_policy.observation.walls import fill_walls

_OFF_ROUTE = 0.5  # hard separations; after a dodge, the policy also flies the way back


def observe(perception: Perception, features: FeatureSet) -> Observations:
    """Observe the UAVs that the policy acts for. Their commands must hold the tracker's part."""
    chosen = np.empty((len(perception.rows), 2 + MOST_THREATS), np.int64)
    scene, settings, ranks = perception.scene, perception.mission.settings, np.empty(MOST_THREATS)
    oldest_s = perception.fleet.mission.margins.oldest_steps * settings.world.step_s
    caution = Caution(features.threat_miss * settings.separation.hard_m, oldest_s)
    chosen = chosen[
        : _choose(scene, perception.neighbours, features.always, caution, chosen, ranks)
    ]
    own = np.zeros((len(chosen), OWN_WIDTH), np.float32)
    threats = np.zeros((len(chosen), MOST_THREATS, THREAT_WIDTH), np.float32)
    if len(chosen):
        named = own.view(OWN)[:, 0], threats.view(THREAT)[:, :, 0]
        sees = (features.walls, features.claims, features.lateness)
        _fill(scene, chosen, sees, caution.late_s, *named)
    return Observations(chosen[:, 0].copy(), own, threats, chosen[:, 1].copy())


@allocating_kernel
def _choose(
    scene: Scene, near: Neighbours, always: bool, caution: Caution, chosen: Ints, ranks: Floats
) -> int:
    """Write a row for each UAV to observe: its index, its count of threats, and their rows."""
    return _choose_among(scene, find_suspects(scene, near, caution), always, caution, chosen, ranks)


@outlined_kernel
def _choose_among(
    scene: Scene, near: Neighbours, always: bool, caution: Caution, chosen: Ints, ranks: Floats
) -> int:
    found, off_route_m = 0, _OFF_ROUTE * scene.settings.separation.hard_m
    for index, row in enumerate(scene.rows):
        others = neighbours_of(near, index)
        count = rank_threats(scene, row, others, caution, chosen[found, 2:], ranks)
        is_needed = count > 0 or scene.commands[row].deviation_m > off_route_m
        if always or (is_needed and not has_right_of_way(scene.uavs[row], scene.settings)):
            chosen[found, 0], chosen[found, 1], found = index, count, found + 1
    return found


@kernel
def _fill(
    scene: Scene,
    chosen: Ints,
    sees: tuple[bool, bool, bool],
    late_s: float,
    own: Records,
    threats: Records,
) -> None:
    (uavs, commands, rows, _, space, settings), (sees_walls, sees_claims, sees_lateness) = (
        scene,
        sees,
    )
    for index in range(len(chosen)):
        uav, command = uavs[rows[chosen[index, 0]]], commands[rows[chosen[index, 0]]]
        heading = heading_of(command)
        fill_own(uav, command, heading, late_s * sees_lateness, scene, own[index])
        if sees_walls:
            fill_walls(uav, heading, as_met_by(space, uav), settings, own[index])
        for place in range(chosen[index, 1]):
            other, threat = uavs[chosen[index, 2 + place]], threats[index, place]
            fill_threat(uav, vec(command.course_mps), heading, other, settings, threat)
            if sees_claims:
                fill_claims(uav, heading, other, late_s, settings, threat)
