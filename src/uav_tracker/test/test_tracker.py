import numpy as np
import pytest

from uav_core.city.catalogue import load_city
from uav_core.fleet.model import Fleet
from uav_core.fleet.perception import Perception
from uav_core.mission.flights import Episode, Flight, Place
from uav_core.mission.model import empty_mission
from uav_core.mission.routes import Code, Route
from uav_core.settings import Settings
from uav_core.settings.flight import Ablation
from uav_core.vehicle.phases import Phase
from uav_tracker.tracker import track

HAIRPIN_M = np.array([[0, 0, 400], [300, 0, 400], [300, 12, 400], [0, 12, 400]], float)


def command_at(position_m, progress_m, speed_mps=0, ablation=Ablation.FULL):
    """Track a UAV that flies east, far above the roofs."""
    settings = Settings().changed({"airspace.ceiling_m": 500, "tracker.ablation": ablation})
    start, goal = (Place(point_m=tuple(point_m)) for point_m in HAIRPIN_M[[0, -1]])
    episode = Episode(flights=(Flight(id="a", start=start, goal=goal, max_speed_mps=20),))
    fleet, rows = Fleet(empty_mission(load_city("downtown"), settings), [episode]), np.arange(1)
    fleet.routes.routes[0, 0, 0] = Route(Code.OK, "", HAIRPIN_M)
    fleet.load_routes(rows)
    fields = ["phase", "position_m", "velocity_mps", "progress_m"]
    fleet.perceived[fields][0] = (Phase.CRUISING, (*position_m, 400), (speed_mps, 0, 0), progress_m)
    track(Perception(fleet, rows).scene)
    return fleet.commands[0]


def test_the_window_ignores_a_later_leg_that_lies_nearer():
    assert command_at((100, 8), 95)["progress_m"] == pytest.approx(100)
    assert command_at((100, 8), 95, ablation=Ablation.GLOBAL)["progress_m"] == pytest.approx(512)


def test_progress_never_goes_back():
    assert command_at((80, 0), 95)["progress_m"] == 95


def test_it_slows_for_a_corner_and_the_papers_tracker_keeps_one_pace():
    def speeds_mps(ablation):
        return [
            command_at((x, 0), x, 10, ablation)["reference_velocity_mps"][0] for x in (100, 288)
        ]

    assert speeds_mps(Ablation.FULL)[0] == pytest.approx(20)
    assert speeds_mps(Ablation.FULL)[1] < 10
    assert speeds_mps(Ablation.PAPER) == pytest.approx([10, 10])


def test_far_off_the_route_it_heads_straight_back():
    east, north, _ = command_at((100, -40), 100)["reference_action"]
    assert (east, north) == pytest.approx((0, 1))


def test_only_damping_stops_pushing_at_top_speed():
    assert command_at((100, 0), 100, 20)["reference_action"][0] == pytest.approx(0)
    assert command_at((100, 0), 100, 20, Ablation.MONOTONIC)["reference_action"][0] == 1
