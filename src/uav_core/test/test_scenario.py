import json
import re

import pytest
import shapely

from uav_core.mission.flights import Episode, Flight, Place
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides
from uav_core.support.errors import InputError

TOWER = "obstacles: [{name: tower, polygon: [[0, 0], [40, 0], [40, 40], [0, 40]], height_m: 50}]\n"
TRIP = "start: [-50, 20, 20], goal: [90, 20, 20]"
ONE = f"flights: [{{id: a, {TRIP}}}]\n"
ASTANA = "flights: [{id: a, start: [0, 0, 110], goal: [500, 300, 110]}]\n"


@pytest.fixture
def load(tmp_path):
    def load(text, overrides=None):
        (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_scenario(tmp_path / "s.yaml", overrides or Overrides())

    return load


def flights_of(mission):
    return mission.spec.episodes[0].flights


def test_a_scenario_may_be_named_by_a_string(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "city: none\nflights: [{id: a, start: [0, 0, 20], goal: [90, 0, 20]}]"
    )
    assert [flight.id for flight in flights_of(load_scenario(str(tmp_path / "s.yaml")))] == ["a"]


def test_ids_and_clock_times_stay_text(load):
    entries = [("007", "8:30"), ("no", "08:30:05"), ("1e3", "8:31"), ("Süd 2", "9:00")]
    listed = "".join(f"- {{id: {name}, {TRIP}, depart: {time}}}\n" for name, time in entries)
    flights = flights_of(load(f"{TOWER}flights:\n{listed}"))
    assert [(f.id, f.depart_s) for f in flights] == [
        ("007", 0),
        ("no", 5),
        ("1e3", 60),
        ("Süd 2", 1800),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", " \r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# comment\nvehicle:\nno_fly: []\n{text}...\n",
        lambda text: text.replace(TRIP, f"<<: &trip {{{TRIP}}}").replace("-50", "'-5e1'"),
    ],
)
def test_ordinary_variants_read_alike(load, saved):
    assert load(saved(TOWER + ONE)).spec == load(TOWER + ONE).spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + "vehicel: {}", "line 2: unknown key 'vehicel'. Did you mean 'vehicle'"),
        (ONE + "tracker.stall_s: 4", "line 2: unknown.*write 'tracker: {stall_s: ...}'"),
        (ONE + "vehicle: {max_sped_mps: 3}", "line 2: unknown.*Did you mean 'max_speed_mps'"),
        (f"flights:\n- {{id: a, {TRIP}, deprat_s: 1}}", "line 2: unknown.*Did you mean 'depart_s'"),
        (
            f"{TOWER}flights:\n- {{id: a, {TRIP}}}\n- {{id: a, {TRIP}}}",
            "line 4.*repeats the id of line 3",
        ),
        (TOWER + ONE.replace("-50", "nan"), r"line 2: flights\[0\].start\[0\] is 'nan'.*finite"),
        (TOWER + ONE.replace("-50", ".nan"), r"start\[0\] is '.nan'"),
        (TOWER + ONE.replace("-50, ", "-50, 1, "), "should have 2 or 3 numbers"),
        (TOWER + ONE.replace("90", "35"), "goal is inside building tower.*nearest free point is"),
        (TOWER + ONE.replace("20]}", "130]}"), "above its 120 m ceiling"),
        (
            ASTANA.replace("[0, 0, 110]", "{lat: 71.43, lon: 51.16}"),
            "latitude and longitude swapped",
        ),
        (ASTANA.replace("[0, 0, 110]", "{lat: -122.4, lon: 37.8}"), "look swapped"),
        (ASTANA.replace("[0, 0, 110]", "{lat: 0, lon: -20}"), "outside the airspace"),
        (ASTANA + "no_fly: {center: {lat: 71.43, lon: 51.16}, radius_m: 9}", "look swapped"),
        (ASTANA + "no_fly: {name: fair, center: [0, 0], radius_m: 9}", "inside no-fly zone 'fair'"),
        (
            ASTANA.replace("[0, 0, 110]", "depto") + "vertiports: {depot: [0, 0]}",
            "Did you mean 'depot'",
        ),
        (ONE + "city: astna", "line 2.*Did you mean 'astana'"),
        (ONE + "city: gone.osm", "gone.osm: No such file"),
        (ONE + "version: 2", "reads version 1"),
        (ONE + "airspace: {floor_m: 200}", "floor_m is above ceiling_m"),
        (ONE + "disturbance: {message_loss: 10}", "message_loss is '10'"),
        (ONE + ONE, "line 2: the key 'flights' is given twice"),
        ("flights:\n\t- id: a", "line 2.*tab"),
        ("flights: [", "not valid YAML"),
        ("city: astana", "'flights' is missing"),
        ("", "expected lines"),
        (ONE.replace("id: a", "id: Süd").encode("cp1252"), "line 1: the text is not UTF-8"),
        ("a: &a [*a]", "limit"),
        ("flights: " + "[" * 100_000, "nesting"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "counting aliases",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_input_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"(?s)s.yaml.*{message}"):
        load(text)


def test_every_bad_flight_is_listed_and_each_suggested_point_works(load):
    template = "origin: {{lat: 0, lon: 0}}\nflights:\n- {{id: a, start: {}, goal: [90, 9, 20]}}"
    template += "\n- {{id: b, start: {}, goal: [90, 9, 20]}}"
    with pytest.raises(InputError) as caught:
        load(TOWER + template.format("[5, 20, 20]", "{lat: 0.0001, lon: 0.0001}"))
    points = [re.search("nearest free point is (.*)", p)[1] for p in caught.value.problems]
    assert flights_of(load(TOWER + template.format(*points)))[0].start.point_m[0] == pytest.approx(
        -2, abs=0.6
    )


@pytest.mark.parametrize(
    "text",
    [
        TOWER + "flights: [{id: a, start: {lat: 0, lon: -0.001}, goal: {lat: 0, lon: 0.001}}]",
        "city: none\n" + ONE + "no_fly: {center: {lat: 0.0002, lon: 0.0002}, radius_m: 9}",
        "city: none\n" + ONE + "no_fly: z.geojson",
    ],
)
def test_open_air_needs_an_origin_to_mix_metres_and_degrees(load, tmp_path, text):
    (tmp_path / "z.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    with pytest.raises(InputError, match="add origin"):
        load(text)
    assert load(text + "\norigin: {lat: 0, lon: 0.0001}").city.frame.lon == 0.0001


def test_pads_on_roofs_and_addresses_get_columns(load):
    text = (
        TOWER + "vertiports: {Roof: [20, 20]}\nflights: [{id: a, start: roof, goal: [90, 20, 0]}]"
    )
    (flight,) = flights_of(load(text))
    assert (flight.start.point_m[2], flight.start.vertiport) == (50, "Roof")
    assert flight.start.top_m[2] >= 55
    assert flight.goal.top_m[2] > 10


def test_settings_come_from_the_scenario_then_the_config_then_the_command_line(load, tmp_path):
    (tmp_path / "c.yaml").write_text("vehicle: {max_speed_mps: 12, max_climb_mps: 3}")
    text = TOWER + ONE + "vehicle: {max_speed_mps: 11, max_accel_mps2: 2}"
    vehicle = load(
        text, Overrides(tmp_path / "c.yaml", ["vehicle.max_climb_mps=4"])
    ).settings.vehicle
    assert [value for _, value in vehicle] == [12, 4, 2, 2, 20]
    with pytest.raises(InputError, match=r"--set vehicle.max_climb_mps=-1: .*greater"):
        load(text, Overrides(None, ["vehicle.max_climb_mps=-1"]))


def test_zones_hold_their_whole_circle_and_keep_their_heights(load, tmp_path):
    features = [
        {"geometry": shape.__geo_interface__, "properties": properties}
        for shape, properties in [
            (shapely.Point(71.4357, 51.1600), {"radius_m": 100, "ceiling_m": 60}),
            (shapely.box(60, 40, 71.43, 60), {"name": "West", "floor_m": "90"}),
            (shapely.box(-70, 10, -69, 11), {}),
        ]
    ]
    (tmp_path / "z.geojson").write_text(json.dumps({"features": features}))
    circle, west = load(ASTANA + "no_fly: z.geojson").spec.zones
    assert 99.999 <= circle.outline.exterior.distance(circle.outline.centroid) < 100.3
    assert (circle.ceiling_m, west.name, west.floor_m) == (60, "West", 90)
    assert west.outline.bounds[2] == pytest.approx(-399, abs=1)


def test_ros_names_are_valid_and_never_clash():
    ids = ["Süd 2", "Sud_2", "sud-2", "007", "uav_007", "東", "西", "a__b", "Sud_2_2", "uav1"]
    place = Place(point_m=(0, 0, 0))
    flights = [Flight(id=name, start=place, goal=place, max_speed_mps=1) for name in ids]
    names = Episode(flights=flights).ros_names()
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) for name in names)
    assert (names[1], names[-1]) == ("Sud_2", "uav1")


def problems_of(load, text, overrides=None):
    with pytest.raises(InputError) as caught:
        load(text, overrides)
    return caught.value.problems


CRANES = "[[71.4357, 51.15663], [71.4397, 51.15663], [71.4397, 51.15923], [71.4357, 51.15923]]"
HERE, THERE = "51.16109, 71.42555", "51.16305, 71.44516"
OPEN = "city: none\n"


@pytest.mark.parametrize(
    "text",
    [
        f"{ASTANA}no_fly: {{name: Cranes, polygon: {CRANES}}}",
        f"{ASTANA}no_fly: {{polygon: [[71.4, 51.1], [71.5, 51.1], [71.5, 51.2]]}}",
        f"{ASTANA}no_fly: {{center: [51.16, 71.43], radius_m: 20}}",
        f"{ASTANA}no_fly: {{center: [51.0222, 71.4669], radius_m: 16000}}",
        f"{ASTANA}city: astana\nobstacles: [{{center: [{HERE}], radius_m: 5, height_m: 9}}]",
        f"{ASTANA}vertiports: {{depot: [{HERE}]}}",
        f"{ASTANA}changes: [{{at_s: 1, flight: a, goal: [{HERE}, 110]}}]",
        f"{ASTANA}changes: [{{at_s: 1, close: {{name: z, polygon: {CRANES}}}}}]",
        f"{ASTANA}intruders: {{id: i, waypoints: [[{HERE}, 50], [0, 0, 50]], speed_mps: 9}}",
        f"{ASTANA}intruders: tracks.csv",
        ASTANA.replace("0, 0", HERE),
        "flights: [{id: a, start: [40.707, -74.011, 110], goal: [40.711, -74.013, 110]}]",
        f"{OPEN}flights: [{{id: a, start: [{HERE}, 20], goal: [{THERE}, 60]}}]",
        f"{OPEN}flights: [{{id: a, start: [-33.86, 151.21, 20], goal: [-33.89, 151.27, 20]}}]",
        f"{OPEN}vertiports: {{A: [{HERE}], B: [{THERE}]}}\nflights: [{{id: a, start: a, goal: B}}]",
        f"{OPEN}{ONE}no_fly: {{polygon: {CRANES}}}",
        f"{OPEN}{ONE}origin: {{lat: 51.16, lon: 71.43}}\nno_fly: {{center: [{HERE}], radius_m: 5}}",
        f"{ONE}obstacles: [{{polygon: {CRANES}, height_m: 50}}]",
    ],
    ids=lambda text: text[-50:],
)
def test_degrees_in_a_list_are_refused_wherever_they_stand(load, tmp_path, text):
    (tmp_path / "tracks.csv").write_text(f"t,id,x,y,z\n0,i,{HERE},50\n60,i,{THERE},50")
    assert all("look like degrees" in problem for problem in problems_of(load, text))


def test_the_place_that_is_offered_for_degrees_is_the_one_meant(load):
    for typed in (HERE, "71.42555, 51.16109"):
        (problem,) = problems_of(load, ASTANA.replace("0, 0", typed))
        meant = load(ASTANA.replace("[0, 0, 110]", re.search("Write ({.*})", problem)[1]))
        assert flights_of(meant)[0].start.point_m == pytest.approx((-710, -123, 110), abs=1)


INDOORS = """
airspace: {floor_m: 2, ceiling_m: 2, margin_m: 1}
separation: {collision_m: 0.3, hard_m: 0.3, soft_m: 1, wall_m: 0.15}
shield: {wall_margin_m: 0.152}
world: {arrival_m: 0.1}
obstacles: [{polygon: [[2.125, 3.125], [2.165, 3.125], [2.165, 3.165]], height_m: 3}]
flights: [{id: a, start: [4.125, 1.375, 2], goal: [4.375, 1.125, 2]}]
"""


@pytest.mark.parametrize(
    "text",
    [
        INDOORS,
        INDOORS + "origin: {lat: 47.37, lon: 8.55}",
        ASTANA.replace("0, 0", "71, 51"),
        ASTANA.replace("0, 0", "51.2, 71.4"),
        f"{OPEN}flights: [{{id: a, start: [{HERE}, 0], goal: [{HERE}, 60]}}]",
        f"{OPEN}flights: [{{id: a, start: [{HERE}, 20], goal: [10.12345, 20.54321, 20]}}]",
        f"{OPEN}origin: {{lat: 0, lon: 0}}\n{ONE}vertiports: {{pad: [0.01, 0.02]}}",
        ONE + "obstacles: [{polygon: [[9, 9], [9.05, 9], [9.05, 9.05]], height_m: 9}]",
    ],
    ids=lambda text: text[-50:],
)
def test_small_or_precise_metres_are_not_taken_for_degrees(load, text):
    assert len(flights_of(load(text))) == 1


def legs(second, more=""):
    first = "{id: one, start: [0, 0, 0], goal: [200, 0, 0], aircraft: x}"
    return (
        f"{OPEN}{more}\nflights:\n- {first}\n- {{id: two, goal: [0, 0, 0], aircraft: x, {second}}}"
    )


@pytest.mark.parametrize(
    "text",
    [
        legs("start: [2000, 0, 0]"),
        legs("start: [2000, 0, 0], depart_s: 900"),
        legs("start: [200, 0, 100]"),
        legs("start: [200, 0, 0]", "changes: [{at_s: 1, flight: one, goal: [900, 0, 0]}]"),
    ],
)
def test_an_aircraft_cannot_leave_from_where_it_is_not(load, text):
    (problem,) = problems_of(load, text)
    assert re.search("line 5: flight 'two' starts .* m from .* ends flight 'one'", problem)


@pytest.mark.parametrize(
    "second",
    [
        "start: [202, 0, 0]",
        "start: [230, 0, 0], depart_s: 120",
        "start: [900, 0, 0], depart_s: 7200",
    ],
)
def test_an_aircraft_may_be_taken_to_its_next_start_if_there_is_time(load, second):
    assert len(flights_of(load(legs(second)))) == 2


def test_listed_flights_have_the_timetables_rules_for_times(load):
    def listed(*times):
        return (
            TOWER
            + "flights:\n"
            + "".join(f"- {{id: {n}, {TRIP}, {t}}}\n" for n, t in enumerate(times))
        )

    night = flights_of(load(listed("depart: 23:58", "depart: 00.02")))
    assert [flight.depart_s for flight in night] == [0, 240]
    assert "has no departure" in problems_of(load, listed("depart: 8:30", ""))[0]
    assert "could be seconds" in problems_of(load, listed("depart: 8.30"))[0]


def test_all_problems_are_listed_in_one_round_and_each_only_once(load, tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,from,to,deprt\na,good,nowhere,8:61\nb,bad,good,8:30\nb,good,inside,8:40\n"
    )
    (tmp_path / "k.csv").write_text("t,id,x,y,z\n0,i,0,0,high\nsoon,i,9,9,9")
    (tmp_path / "c.yaml").write_text("departures: 1")
    text = f"""{TOWER}colour: red
seed: -1
seed: 2
vehicle: {{max_speed_mps: fast}}
vertiports: {{good: [-50, 0], bad: [1], inside: [20, 20, 5]}}
no_fly:
- {{name: flat, center: [0, 0]}}
- {{polygon: [[0, 0], [1, 1], [2, 2]]}}
intruders: [k.csv, gone.csv]
changes:
- {{at_s: soon, cancel: a}}
- {{at_s: 1, open: flat}}
- {{at_s: 2, cancel: zebra}}
flights: t.csv
"""
    expected = [
        *("line 4: the key 'seed'", "line 2: unknown key 'colour'", "line 3: seed is '-1'"),
        *("line 5: vehicle.max_speed_mps", "c.yaml, line 1: departures", "--set wind=3"),
        *("line 6: vertiports.bad", "line 6: vertiport 'inside' is inside"),
        *("line 8: no_fly[0]", "line 9: the polygon encloses nothing"),
        *("k.csv, row 2: z", "k.csv, row 3: t", "gone.csv: No such file"),
        *("line 12: changes[0].at_s", "line 14: there is no flight 'zebra'"),
        *("row 1: unknown column 'deprt'", "row 2: depart is '8:61'", "vertiport 'nowhere'"),
        "row 4: flight 'b' repeats",
    ]
    problems = problems_of(load, text, Overrides(tmp_path / "c.yaml", ["wind=3"]))
    assert [sum(part in problem for problem in problems) for part in expected] == [1] * 19
    assert len(problems) == 19


def test_a_city_that_cannot_be_read_hides_no_other_problem(load):
    text = "city: gone.osm\nflights: [{id: a, start: x, goal: [0, 0, 9], max_speed_mps: 0}]"
    assert len(problems_of(load, text)) == 3


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        *((key, None) for key in ("rain", "weather", "drones", "zones", "name", "terrain")),
        *[("ctiy", "city"), ("orka", "orca"), ("No-Fly", "no_fly"), ("intruder", "intruders")],
        ("ceiling", "airspace.ceiling_m"),
    ],
)
def test_a_hint_offers_only_a_key_that_is_really_close(load, key, hint):
    (problem,) = problems_of(load, f"{TOWER}{ONE}{key}: 1")
    assert problem.endswith(f"Did you mean '{hint}'?" if hint else f"unknown key '{key}'.")


@pytest.mark.parametrize("name", ["vehicle.mass", "disturbance.rain", "world.gravity"])
def test_a_shared_section_does_not_make_two_settings_close(name):
    with pytest.raises(InputError, match=r"'\. 'uav settings' lists them all"):
        Overrides(None, [f"{name}=1"]).settings()


@pytest.mark.parametrize(
    ("tracks", "message"),
    [
        ('t,id,x,y,z,note\n0,i,0,0,9,"a\n5,i,9,0,9,b"\n9,i,20,0,9,c', "a quote is not closed"),
        ("t,id,x,y,z\n46173.3541,i,0,0,9\n46173.3548,i,600,0,9", "t must count seconds"),
    ],
)
def test_tracks_lose_no_row_and_no_time_in_silence(load, tmp_path, tracks, message):
    (tmp_path / "k.csv").write_text(tracks)
    assert message in problems_of(load, f"{TOWER}{ONE}intruders: k.csv")[0]
