"""What the report works out: thinned tracks, traffic, and names for places and times."""

import numpy as np
import pytest
import shapely

from uav_core.city.catalogue import load_city
from uav_core.mission.flights import Episode, Flight, Place
from uav_sim.report.places import landmarks_m, place_name
from uav_sim.report.thinning import thinned
from uav_sim.report.traffic import traffic_of
from uav_sim.report.wording import duration_words, moment_words


def test_thinned_tracks_stay_within_the_tolerance_or_the_budget():
    times_s = np.arange(400) / 2
    wavy = np.column_stack([0 * times_s, times_s, 30 * np.sin(times_s / 9), times_s])
    waiting = np.column_stack([0 * times_s + 1, times_s, np.maximum(times_s, 50), 0 * times_s])
    samples = np.vstack([wavy, waiting, [2, 7, 1, 1]])
    kept = thinned(samples, 0.1, 1000)
    assert kept[kept[:, 0] > 0, 1].tolist() == [0, 50, 199.5, 7]
    own = kept[kept[:, 0] == 0]
    assert np.abs(np.interp(times_s, own[:, 1], own[:, 2]) - wavy[:, 2]).max() <= 0.1
    assert 20 < len(kept) < len(samples) / 4
    assert len(thinned(samples, 0.1, 20)) == 20


def test_traffic_counts_each_flight_once_in_every_square_that_it_crosses():
    ends_m = [[[-500, 30], [500, 30]], [[200, -500], [200, 500]], [[-300, -300]] * 50]
    tracks = [np.array([[t, *p, 20] for t, p in enumerate(own)], float) for own in ends_m]
    traffic = traffic_of([*tracks, np.empty((0, 4))], 8)
    assert (traffic.counts == 2).sum() == 1 == traffic.counts.max() - 1
    assert traffic.busiest_m == pytest.approx((200, 30), abs=traffic.cell_m / 2)
    assert traffic_of([np.empty((0, 4))], 8) is None


def test_a_place_is_named_by_its_pad_and_street_or_by_what_is_near():
    city = load_city("valley")
    shapes_m, _, names = landmarks_m(city)
    line_m = shapely.line_merge(shapes_m[names == "Pass Road"][0])
    x, y = shapely.line_interpolate_point(line_m, 0.5, normalized=True).coords[0]
    pad = Place(point_m=(x + 10, y, 0), vertiport="hub")
    episode = Episode(flights=(Flight(id="a", start=pad, goal=pad, max_speed_mps=9),))
    assert place_name(city, episode, (x, y), 20) == "hub, by Pass Road"
    assert place_name(city, episode, (x, y), 5) == "Pass Road"
    assert place_name(city, episode, (x + 10, y - 9000), 5) == "9,000 m south of hub"


def test_times_read_as_people_say_them():
    spans = [duration_words(seconds) for seconds in (0, 7.84, 60, 1025, 3605, 7260)]
    assert spans == ["0 s", "7.8 s", "1 min", "17 min 5 s", "1 h", "2 h 1 min"]
    assert moment_words("2027-05-31T23:59:00+02:00", 61) == "00:00:01 (day 2)"
    assert (moment_words("08:30:00", 90), moment_words("", 25.04)) == ("08:31:30", "25 s")
