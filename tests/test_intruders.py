"""Aircraft that give way to nobody."""

import numpy as np
import pytest

from support import (
    DISTURBANCE,
    box,
    fly,
    mission_of,
    outcomes,
    result_of,
    table_of,
    tasks,
    uav,
    write_scenario,
)
from uav_core.support.errors import InputError
from uav_core.vehicle.records import Hold

pytestmark = pytest.mark.slow

FLIGHT = [([0, 0, 50], [600, 0, 50])]
HEAD_ON = [{"id": "=plane", "waypoints": [[600, 0, 50], [-300, 0, 50]], "speed_mps": 15}]


@pytest.mark.parametrize("case", ["open-air", "street"])
def test_aimed_intruders_hit_without_the_shield_and_never_with_it(case):
    drawn = tasks("astana", case, 20)
    bare, shielded = (
        fly(drawn.mission, "reference", on, routes=drawn.routes) for on in (False, True)
    )
    assert set(outcomes(bare)) == {"intruder_collision"}
    assert set(outcomes(shielded)) == {"arrived"}
    assert shielded.least_to_intruders_m.min() >= 8


@pytest.mark.parametrize("keys", [{}, {"disturbance": DISTURBANCE}])
def test_a_uav_with_no_action_still_dodges(tmp_path, keys):
    class Idle:
        def act(self, batch):
            return None

    mission = mission_of(tmp_path, FLIGHT, intruders=HEAD_ON, world={"max_steps": 550}, **keys)
    assert fly(mission, Idle()).least_to_intruders_m[0] >= 8


def test_a_take_off_waits_for_one_to_pass(tmp_path):
    flights = [([0, 0, 50], [0, 300, 50], {"depart_s": 38})]
    totals = fly(mission_of(tmp_path, flights, intruders=HEAD_ON))
    assert totals.per_flight["held_steps"][0, Hold.INTRUDER] > 20
    assert totals.least_to_intruders_m[0] >= 8


def test_a_run_keeps_them_apart_from_its_own_flights_and_its_file_replays(tmp_path):
    origin = {"lat": 51, "lon": 71}
    scenario = write_scenario(tmp_path, FLIGHT, intruders=HEAD_ON, origin=origin)
    done = uav(
        "run",
        scenario,
        "--engine=direct",
        "--no-shield",
        "--controller=reference",
        "--out",
        tmp_path / "r",
    )
    result = result_of(tmp_path / "r")
    assert (done.returncode, result["intruder_collisions"], result["uav_collisions"]) == (1, 1, 0)
    assert {row["uav"] for row in table_of(tmp_path / "r/trajectories.csv")} == {"u0"}
    assert {row["uav"] for row in table_of(tmp_path / "r/intruders.csv")} == {"'=plane"}
    again = mission_of(tmp_path, FLIGHT, intruders="r/intruders.csv", origin=origin)
    assert outcomes(fly(again, "reference", shield=False)) == ["intruder_collision"]


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,z,id\n0,0.5,0,50,tracks\n10,100,0,50,tracks\n",
        "\ufeffRadar log\n\nTime (s);ID;X;Y;Alt_m\r\n"
        "10;tracks;100;0;50\r\n0;tracks;0,5;0;50\r\n0;tracks;0,5;0;50\r\n",
    ],
)
def test_a_table_of_tracks_reads_alike_however_it_is_saved(tmp_path, text):
    (tmp_path / "tracks.csv").write_text(text, encoding="utf-8")
    (intruder,) = mission_of(tmp_path, FLIGHT, intruders="tracks.csv").spec.episodes[0].intruders
    assert intruder.id == "tracks"
    assert np.array_equal(intruder.track, [[0, 0.5, 0, 50], [10, 100, 0, 50]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x,y,z\n0,0,0,50\n1,9,0,50\n", "need the columns t, id"),
        ("id,t,x,y,z\n,0,0,0,50\n", "row 2: its id is missing"),
        ("id,t,x,y,z\na,0,0,0,50\n", "at least two"),
        ("id,t,x,y,z\na,0,0,0,50\na,0,9,0,50\n", "two places at one time"),
        ("id,t,x,y,z\na,0,0,0,nan\n", "row 2: z is 'nan'"),
        ("id,t,x,y,z\na,1.7e9,0,0,50\na,1.8e9,0,0,50\n", "from the scenario's start"),
    ],
)
def test_a_bad_table_of_tracks_is_refused(tmp_path, text, cause):
    (tmp_path / "tracks.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        mission_of(tmp_path, FLIGHT, intruders="tracks.csv")


def test_an_evaluations_summary_shows_collisions_with_intruders(tmp_path):
    asked = [write_scenario(tmp_path, FLIGHT, intruders=HEAD_ON), "--controller", "reference"]
    done = uav("evaluate", *asked, "--no-shield", "--episodes", 1, cwd=tmp_path)
    assert "Intruder collision" in done.stdout


def street(tmp_path, width_m, until_s=2000, east_mps=0, **keys):
    """An intruder in a flat street, which is the only way unless the airspace is widened."""
    track = f"t,id,x,y,z\n0,h,50,0,30\n{until_s},h,{50 + east_mps * until_s},0,30\n"
    (tmp_path / "h.csv").write_text(track)
    walls = [box(0, s * width_m / 2, 100, s * 80, height_m=99) for s in (1, -1)]
    airspace = {"floor_m": 30, "ceiling_m": 30} | keys.pop(
        "airspace", {"south_m": -70, "north_m": 70}
    )
    flights = keys.pop("flights", [([-60, 0, 30], [160, 0, 30])])
    keys |= {"obstacles": walls, "intruders": "h.csv", "airspace": airspace}
    return fly(mission_of(tmp_path, flights, **keys))


@pytest.mark.parametrize("keys", [{}, {"disturbance": DISTURBANCE}, {"east_mps": -1}])
def test_uavs_go_round_one_that_stays_in_their_street(tmp_path, keys):
    flights = [([-60, 0, 30], [160, 0, 30]), ([160, 20, 30], [-60, 20, 30])]
    totals = street(tmp_path, 12, airspace={}, flights=flights, **keys)
    assert outcomes(totals) == ["arrived"] * 2
    assert totals.least_to_intruders_m[0] >= 8
    assert totals.fleet.uavs["ended_step"].max() < 600


@pytest.mark.parametrize("width_m", [12, 17, 20, 22, 24, 28])
def test_with_no_other_way_a_uav_squeezes_past_or_waits_until_it_has_gone(tmp_path, width_m):
    totals = street(tmp_path, width_m, until_s=150)
    assert outcomes(totals) == ["arrived"]
    assert totals.least_to_intruders_m[0] >= 8
    assert totals.fleet.uavs["ended_step"][0] < (1700 if width_m < 24 else 600)


def test_a_landing_that_one_crosses_ends_soon_after_it_has_gone(tmp_path):
    crossing = [{"id": "h", "waypoints": [[300, -210, 10], [300, 100, 10]], "speed_mps": 10}]
    totals = fly(mission_of(tmp_path, [([0, 0, 0], [300, 0, 0])], intruders=crossing))
    assert outcomes(totals) == ["arrived"]
    assert totals.fleet.uavs["ended_step"][0] < 510
