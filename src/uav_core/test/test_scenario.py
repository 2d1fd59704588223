import json
import re

import pytest
import shapely

from uav_core.errors import InputError
from uav_core.mission import Episode, Flight, Place
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.overrides import Overrides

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
        (ONE + "vehicle: {max_sped_mps: 3}", "line 2: unknown.*Did you mean 'max_speed_mps'"),
        (f"flights:\n- {{id: a, {TRIP}, deprat_s: 1}}", "line 2: unknown.*Did you mean 'depart_s'"),
        (
            f"{TOWER}flights:\n- {{id: a, {TRIP}}}\n- {{id: a, {TRIP}}}",
            "line 4.*repeats the id of line 3",
        ),
        (TOWER + ONE.replace("-50", "nan"), r"line 2: flights\[0\].start\[0\] is 'nan'.*finite"),
        (TOWER + ONE.replace("-50", ".nan"), r"start\[0\] is '.nan'"),
        (TOWER + ONE.replace("-50, ", ""), "should have 3 numbers"),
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
    assert [value for _, value in vehicle] == [12, 4, 2, 2]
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
