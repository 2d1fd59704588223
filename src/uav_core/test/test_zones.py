"""Reading zones: official files, KML, and hours."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import shapely

from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.city.terrain import Terrain
from uav_core.clearance import is_clear
from uav_core.mission.flights import FOREVER_S
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.zones.files import read_zone_file
from uav_core.support import limits
from uav_core.support.errors import InputError

H, DAY = 3600, 86_400
MONDAY = "2027-05-31T08:00+02:00"
OPEN_AIR = "city: none\norigin: {lat: 47, lon: 8}\n"
FLIGHT = "flights: [{id: a, start: [-900, -900, 30], goal: [900, 900, 30]}]\n"
RING = [[8, 47], [8.002, 47], [8.002, 47.002], [8, 47.002], [8, 47]]
CORNERS = " ".join(f"{lon},{lat},80" for lon, lat in RING)
OUTLINE = f"<outerBoundaryIs><LinearRing><coordinates>{CORNERS}</coordinates></LinearRing></outerBoundaryIs>"  # noqa: E501


@pytest.fixture
def load(tmp_path):
    def load(zones, start=MONDAY, city=OPEN_AIR, flights=FLIGHT, name="z.json"):
        if not isinstance(zones, str):
            data = zones if isinstance(zones, bytes) else json.dumps(zones).encode("utf-8-sig")
            (tmp_path / name).write_bytes(data)
            zones = name
        text = f"{city}{flights}start_time: {start}\nno_fly: {zones}\n"
        (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
        return load_scenario(tmp_path / "s.yaml")

    return load


def ed318(layer=None, geometry=None, **properties):
    geometry = geometry or {"type": "Polygon", "coordinates": [RING]}
    properties = {"identifier": "Z", "type": "PROHIBITED"} | properties
    feature = {"type": "Feature", "geometry": geometry | {"layer": layer}, "properties": properties}
    return {"type": "FeatureCollection", "features": [feature]}


def layer(lower, lower_reference, upper, upper_reference, uom="m"):
    references = {"lowerReference": lower_reference, "upperReference": upper_reference}
    return {"lower": lower, "upper": upper, "uom": uom} | references


def kml(*placemarks):
    body = "".join(f"<Placemark>{inner}</Placemark>" for inner in placemarks)
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{body}</Folder></kml>'.encode()


def hours_of(mission):
    """Return the first closures in hours; "always", or [] for a zone that is never closed."""
    if mission.spec.zones:
        return "always"
    closures = [closure for zone in mission.spec.timed_zones for closure in zone.closed_s[:2]]
    return [(a / H, None if b == FOREVER_S else b / H) for a, b in closures]


def notes_of(mission):
    return " ".join(mission.spec.zone_notes)


def test_ed269_has_circles_in_feet_and_numbers_as_text(load):
    volume = {
        "uomDimensions": "FT",
        "lowerLimit": "100",
        "lowerVerticalReference": "AGL",
        "upperLimit": None,
        "horizontalProjection": {"type": "Circle", "center": ["8", "47"], "radius": "1000"},
    }
    square = {"uomDimensions": "M", "horizontalProjection": {"coordinates": [RING[:-1]]}}
    zone = {"name": "Field", "restriction": "CONDITIONAL", "geometry": [volume, square]}
    for document in ({"UASZoneList": [zone]}, {"features": [zone]}, [zone], zone):
        mission = load(document)
        circle, polygon = mission.spec.zones
        assert circle.outline.exterior.distance(shapely.Point(0, 0)) == pytest.approx(304.8)
        assert (circle.name, circle.floor_m, circle.ceiling_m) == ("Field", 30.48, 1e5)
        assert polygon.outline.area == pytest.approx(152 * 222.3, rel=0.01)
        assert notes_of(mission) == "Zones in z.json: 1 read, 1 at the airspace (1 always closed)."


def test_ed318_has_layers_and_circles_in_metres(load):
    parts = [
        {"type": "Polygon", "coordinates": [RING], "layer": layer(0, "AGL", 50, "AGL")},
        {
            "type": "Point",
            "coordinates": [8, 47],
            "extent": {"subType": "Circle", "radius": 500},
            "layer": layer(200, "AGL", 400, "AGL", "ft"),
        },
    ]
    names = [{"text": "Burg", "lang": "de-CH"}, {"text": "Castle", "lang": "en-GB"}]
    geometry = {"type": "GeometryCollection", "geometries": parts}
    low, high = load(ed318(geometry=geometry, name=names)).spec.zones
    assert (low.name, low.floor_m, low.ceiling_m) == ("Castle", 0, 50)
    assert (high.floor_m, high.ceiling_m) == pytest.approx((60.96, 121.92))
    assert high.outline.exterior.distance(shapely.Point(0, 0)) == pytest.approx(500)


@pytest.mark.parametrize(
    ("zone", "count", "note"),
    [
        (ed318(type="NO_RESTRICTION"), 0, "1 without restriction"),
        (ed318(type="USPACE"), 1, "always closed"),
        (ed318(type="MAYBE"), 1, "the rule cannot be read"),
        (ed318(type=None), 1, "the rule cannot be read"),
        (ed318(layer(20, "AGL", 50, "AGL", "FL")), 1, "at every height"),
        (ed318(layer(20, "STD", 50, "AGL")), 1, "at every height"),
        (ed318(layer(50, "AGL", 20, "AGL")), 1, "at every height"),
        (ed318(layer(20, "AGL", "high", "AGL")), 1, "at every height"),
        (ed318(layer(450, "AMSL", 480, "AMSL")), 1, "the city has no terrain"),
        (ed318(layer(450, "WGS84", 480, "WGS84")), 1, "the city has no terrain"),
    ],
)
def test_what_cannot_be_read_is_closed_and_said(load, zone, count, note):
    mission = load(zone)
    assert [(z.floor_m, z.ceiling_m) for z in mission.spec.zones] == [(0, 1e5)] * count
    assert note in notes_of(mission)


@pytest.mark.parametrize(
    ("heights", "closed_m"),
    [
        (layer(440, "AMSL", 480, "AMSL"), [45, 75]),
        (layer(20, "AGL", 450, "AMSL"), [35, 45]),
        (layer(560, "WGS84", 900, "WGS84"), [75, 85]),
        (layer(0, "AGL", 330, "WGS84"), [15, 35]),
    ],
)
def test_sea_level_limits_stand_on_the_terrain(load, tmp_path, heights, closed_m):
    terrain = Terrain.of(np.full((9, 9), 400.0), 7.96, 46.96, 0.01, 0.01)
    huts = [shapely.box(at, at, at + 9, at + 9) for at in (-999, 990)]
    city = City.from_outlines_m(Frame(47, 8), ["a", "b"], huts, np.full(2, 5.0), np.zeros(2))
    (tmp_path / "c.geojson").write_bytes(replace(city, terrain=terrain).geojson)
    space = load(ed318(heights), city="city: c.geojson\nairspace: {margin_m: 100}\n").space
    points = [(50.0, 50.0, float(z)) for z in (15, 35, 45, 75, 85)]
    assert [p[2] for p in points if not is_clear(space, p, p, 0.0)] == closed_m


def daily(days, start, end):
    keys = ["Event" if time.isalpha() else "Time" for time in (start, end)]
    return {"schedule": [{"day": days.split(), f"start{keys[0]}": start, f"end{keys[1]}": end}]}


@pytest.mark.parametrize(
    ("period", "start", "expected"),
    [
        ({"startDateTime": "2027-05-31T07:00Z"}, MONDAY, [(1, None)]),
        ({"endDateTime": "2027-05-31T04:00:00.00-04"}, MONDAY, [(0, 2)]),
        ({"endDateTime": "2027-05-31T05:59Z"}, MONDAY, []),
        (
            {"startDateTime": "2020-01-01T00:00Z", "endDateTime": "9999-12-31T00:00Z"},
            MONDAY,
            "always",
        ),
        ({"permanent": "YES", "endDateTime": "2020-01-01T00:00Z"}, MONDAY, "always"),
        (daily("ANY", "16:00Z", "17:00:00.00Z"), MONDAY, [(10, 11), (34, 35)]),
        (daily("ANY", "16:00Z", "17:00Z"), "08:00+02:00", [(10, 11), (34, 35)]),
        (daily("TUE", "07:00Z", "23:59:59Z"), MONDAY, [(25, 42), (193, 210)]),
        (daily("SUN", "22:00Z", "07:00Z"), MONDAY, [(0, 1), (160, 169)]),
        (daily("SUN", "23:00-08:00", "23:30-08:00"), MONDAY, [(1, 1.5), (169, 169.5)]),
        (daily("MON", "10:00", "11:00"), MONDAY, [(2, 3), (4, 5)]),
        (
            daily("ANY", "16:00Z", "18:00Z") | {"endDateTime": "2027-05-31T17:00Z"},
            MONDAY,
            [(10, 11)],
        ),
        (
            {"dailyPeriod": [{"day": ["TUE"], "startTime": "00:00Z"}]},
            MONDAY,
            [(18, 42), (186, 210)],
        ),
        # With no offset, the run could start at any time from the 30th, 18:00 UTC.
        ({"endDateTime": "2027-05-30T20:00Z"}, "2027-05-31 8:00", [(0, 2)]),
        ({"startDateTime": "2027-06-01T00:00Z"}, "2027-05-31 8:00", [(4, None)]),
    ],
)
def test_dates_and_weekly_hours_become_seconds_of_the_run(load, period, start, expected):
    assert hours_of(load(ed318(limitedApplicability=[period]), start)) == expected


@pytest.mark.parametrize(
    ("period", "start", "note"),
    [
        ({"endDateTime": "2020-01-01T00:00Z"}, "", "no start_time with a date"),
        (daily("SUN", "10:00Z", "11:00Z"), "08:00+02:00", "no start_time with a date"),
        (daily("ANY", "10:00Z", "11:00Z"), "", "no start_time."),
        (daily("HOL", "10:00Z", "11:00Z"), MONDAY, "times cannot be read"),
        (daily("ANY", "noon", "11:00Z"), MONDAY, "times cannot be read"),
        ({"endDateTime": "last week"}, MONDAY, "times cannot be read"),
        ({"endDateTime": "01/02/2020 00:00"}, MONDAY, "times cannot be read"),
        ("by NOTAM", MONDAY, "times cannot be read"),
    ],
)
def test_times_that_cannot_be_judged_are_closed(load, period, start, note):
    mission = load(ed318(limitedApplicability=[period]), start)
    assert hours_of(mission) == "always"
    assert note in notes_of(mission)


def test_a_night_lasts_from_sunset_to_sunrise(load):
    night = ed318(limitedApplicability=[daily("ANY", "SS", "SR")])
    (closes, opens), _ = hours_of(load(night))
    assert (closes + 8, opens + 8 - 24) == pytest.approx((21.2, 5.6), abs=0.1)


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        ("from: 18:00, until: 20:00", [(10, 12), (34, 36)]),
        ("from: 6 pm, until: 8 pm", [(10, 12), (34, 36)]),
        ("from: 22:00, until: 09.00", [(0, 1), (14, 25)]),
        ("from: 16:00Z, until: 18:00Z", [(10, 12), (34, 36)]),
        ("from: 3600, until: 7200", [(1, 2)]),
        ("from: 18:00", [(10, None)]),
        ("until: 06:00", [(0, 22)]),
        ("from: 2027-06-01, until: 2027-06-01", [(16, 40)]),
        ("from: 2027-06-01 23:00, until: 1:00", [(39, 41)]),
        ("from: 2026-01-01, until: 2026-02-01", []),
    ],
)
def test_any_zone_may_have_hours(load, hours, expected):
    assert hours_of(load(f"{{center: [0, 0], radius_m: 99, {hours}}}")) == expected
    properties = dict(pair.split(": ") for pair in hours.split(", "))
    feature = {"geometry": {"type": "Polygon", "coordinates": [RING]}, "properties": properties}
    assert hours_of(load({"features": [feature]})) == expected


@pytest.mark.parametrize(
    ("hours", "message"),
    [
        ("from: dusk", "from is 'dusk'"),
        ("from: 18.00, until: 20.00", "could be seconds"),
        ("from: 90, until: 30", "'until' must be after"),
        ("from: 01/02/2027", "day/month"),
        ("untill: 90", "Did you mean 'until'"),
    ],
)
def test_a_scenarios_own_bad_hours_are_refused(load, hours, message):
    with pytest.raises(InputError, match=message):
        load(f"{{center: [0, 0], radius_m: 99, {hours}}}")


def flights(*times):
    trips = (
        f"{{id: f{n}, start: [0, 0, 30], goal: [99, 0, 30], {t}}}" for n, t in enumerate(times)
    )
    return f"flights: [{', '.join(trips)}]\n"


def test_flights_count_from_start_time(load):
    given = flights("depart: 23:30, arrive_by: 23:45", "depart: 0:10", "depart_s: 60")
    mission = load("[]", "2027-05-31T23:00+02:00", flights=given)
    times_s = [(f.depart_s, f.arrive_by_s) for f in mission.spec.episodes[0].flights]
    assert times_s == [(1800, 2700), (4200, None), (60, None)]
    assert mission.spec.clock_start == "2027-05-31T23:00:00+02:00"
    (flight,) = load("[]", flights=flights("depart: 2027-06-01T06:00Z")).spec.episodes[0].flights
    assert flight.depart_s == DAY
    with pytest.raises(InputError, match="leaves before start_time"):
        load("[]", flights=flights("depart: 7:50"))


def test_without_start_time_hours_count_from_the_first_departure(load):
    zone = "{center: [0, 0], radius_m: 99, from: 18:00, until: 20:00}"
    assert hours_of(load(zone, "", flights=flights("depart: 17:00")))[0] == (1, 3)
    with pytest.raises(InputError, match=r"(?s)inside no-fly zone.*has no start_time"):
        load(zone, "", flights=flights("depart_s: 0"))


def test_kml_and_kmz(load, tmp_path):
    solid = "<extrude>1</extrude><altitudeMode>relativeToGround</altitudeMode>"
    span = "<TimeSpan><begin>2027-05-31T07:00:00Z</begin><end>2027-05-31T08:00:00Z</end></TimeSpan>"
    floor = '<ExtendedData><Data name="floor_m"><value>40</value></Data></ExtendedData>'
    data = kml(
        f"<name>Λιμάνι</name><MultiGeometry><Polygon>{OUTLINE}</Polygon></MultiGeometry>",
        f"<Polygon>{solid}{OUTLINE}</Polygon>",
        f"{floor}<LineString><coordinates>{CORNERS.replace(',', ', ')}</coordinates></LineString>",
        f"{span}<Polygon>{OUTLINE}</Polygon>",
        "<name>label</name><Point><coordinates>8,47</coordinates></Point>",
    )
    with zipfile.ZipFile(tmp_path / "packed.kmz", "w") as archive:
        archive.writestr("doc.kml", data)
        archive.writestr("__MACOSX/._doc.kml", b"\0")
    for mission in (load(b"\xef\xbb\xbf" + data, name="z.kml"), load("packed.kmz")):
        zones, (timed,) = mission.spec.zones, mission.spec.timed_zones
        assert [(z.floor_m, z.ceiling_m) for z in zones] == [(0, 1e5), (0, 80), (40, 1e5)]
        assert (zones[0].name, timed.closed_s) == ("Λιμάνι", ((H, 2 * H),))
        assert "4 read" in notes_of(mission)
        assert "points or open lines: 1" in notes_of(mission)


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (kml()[:-3], "z.kml", "not valid KML"),
        (kml(), "z.kml", "holds no zone"),
        (kml("<Polygon/>"), "z.kml", "placemark 1: its coordinates are broken"),
        (b"<kml><NetworkLink><href>more.kml</href></NetworkLink></kml>", "z.kml", "never fetched"),
        (ed318(geometry={"type": "Polygon"}), "z.json", r"zone 1 \('Z'\): its outline is broken"),
        (ed318(geometry={"coordinates": [8, 47]}), "z.json", "encloses nothing"),
        (ed318(geometry={"coordinates": [[c[::-1] for c in RING]]}), "z.json", "look swapped"),
    ],
)
def test_a_zone_that_cannot_be_placed_is_refused(load, data, name, message):
    with pytest.raises(InputError, match=message):
        load(data, name=name)


def test_one_swapped_feature_of_plain_geojson_is_refused(load):
    rings = (RING, [corner[::-1] for corner in RING])
    features = [{"geometry": {"type": "Polygon", "coordinates": [ring]}} for ring in rings]
    with pytest.raises(InputError, match=r"feature 2: .* look swapped"):
        load({"features": features})


def test_limits_count_only_zones_at_the_airspace(load, monkeypatch):
    monkeypatch.setattr(limits, "ZONES", 2)
    near, far = ed318(), {"coordinates": [12, 47], "extent": {"radius": 150_000}}
    others = [ed318(geometry=far), ed318(layer(900, "AGL", 999, "AGL"))]
    features = [zone["features"][0] for zone in (near, *others * 3)]
    assert "7 read, 1 at the airspace" in notes_of(load({"features": features}))
    with pytest.raises(InputError, match="limit of 2 no-fly zones"):
        load({"features": near["features"] * 3})


def test_the_faa_grid_is_closed_above_its_ceiling(load):
    properties = {"CEILING": 200, "APT1_LAANC": 1}
    cell = {"geometry": {"type": "Polygon", "coordinates": [RING]}, "properties": properties}
    (zone,) = load({"features": [cell]}).spec.zones
    assert (zone.floor_m, zone.ceiling_m) == pytest.approx((60.96, 1e5))


@pytest.mark.parametrize(
    ("name", "count", "volumes"),
    [
        ("sweden_ed318.json", 57, 57),
        ("ed318_circle.json", 1, 1),
        ("ed318_two_layers.json", 1, 2),
        ("ed318_collection.json", 2, 3),
        ("ed318_invalid.json", 1, 2),
        ("interuss_ed318.json", 3, 3),
        ("interuss_ed269_small.json", 1, 1),
        ("interuss_ed269.json", 6, 10),
        ("luxembourg_ed269.json", 2, 2),
        ("switzerland_ed269.json", 4, 5),
        ("ireland_ed318.json", 4, 4),
        ("faa_facility_map.json", 2, 2),
        ("cyprus.kml", 141, 141),
    ],
)
def test_published_files_load_whole(load, world, name, count, volumes):
    zones = read_zone_file(world / "zones" / name, [])
    assert sum(len(zone.volumes) for zone in zones) == volumes
    assert not any("cannot be read" in text for zone in zones for text in zone.assumed)
    centre = zones[0].volumes[0].shape.centroid
    city = f"city: none\norigin: {{lat: {centre.y}, lon: {centre.x}}}\n"
    city += "airspace: {margin_m: 20000}\n"
    far = "flights: [{id: a, start: [19000, 19000, 30], goal: [19000, 18000, 30]}]\n"
    notes = notes_of(load(str(world / "zones" / name), city=city, flights=far))
    assert f": {count} read" in notes
    assert ", 0 at the" not in notes
