import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_core.city.estimates import estimate_heights_m
from uav_core.city.heights import TALLEST_M, mapped_height, parse_length_m, parse_levels

TAG_TEXT = st.text("0123456789.,;-'\" mftie/~", max_size=14) | st.text(max_size=8)


@pytest.mark.parametrize(
    ("text", "metres"),
    [
        *[("50 m", 50), ("241m", 241), ("12.5 Metres", 12.5), ("0.3 km", 300), ("~20", 20)],
        *[("574'", 174.9552), ("7'4\"", 2.2352), ("30 ft", 9.144), ("10 ft 6 in", 3.2004)],
        *[("89,10", 89.1), ("89,1 m", 89.1), ("12;30;18", 30), ("10, 40, 20", 40)],
        *[("10-15", 15), ("30-40 ft", 12.192), ("10 to 15 m", 15), ("10,20,30", 30)],
        *[("0", None), ("-1", None), ("tall", None), ("3 floors", None), ("nan", None)],
        *[("1,250 ft", 381), ("1 250 ft", 381), ("1.250 ft", 381), ("1,250.5'", 381.1524)],
        *[("12,500", 12.5), ("1,250", 1.25), ("1.050", 1.05), ("900-1,000 ft", 304.8)],
        *[("1e9", None), ("", None)],
    ],
)
def test_lengths(text, metres):
    assert parse_length_m(text) == (metres and pytest.approx(metres, abs=1e-4))


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("2.5", 2.5),
        ("0", None),
        ("-3", None),
        ("7-7", 7),
        ("1, 2, 3, 4", 4),
        ("3;5", 5),
        ("-1;6", 6),
    ],
)
def test_levels(text, levels):
    assert parse_levels(text) == levels


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"height": "30", "roof:height": "5"}, (30, 0, "height")),
        ({"building:levels": "4", "roof:levels": "2"}, (31, 0, "levels")),
        ({"building:levels": "63", "height": "10"}, (287.5, 0, "levels")),
        ({"height": "40", "min_height": "25;20"}, (40, 20, "height")),
        ({"height": "10", "min_height": "30"}, (40, 0, "height")),
        ({"building:levels": "6", "building:min_level": "5"}, (31, 10, "levels")),
        ({"building:part": "roof", "height": "80", "min_height": "80"}, (80, 79, "height")),
        ({"building": "yes", "height": "80", "min_height": "80"}, (80, 0, "height")),
        ({"est_height": "95", "building:levels": "2"}, (95, 0, "estimated")),
        ({"est_height": "95", "height": "60"}, (60, 0, "height")),
        ({"height:hub": "100", "rotor:diameter": "90", "height": "100"}, (145, 0, "height")),
        ({"height": "high", "building:levels": "0"}, (None, 0, "estimated")),
    ],
)
def test_tags_together(tags, expected):
    assert mapped_height(tags) == expected


@given(st.lists(st.integers(1, 9999), min_size=1, max_size=4), st.sampled_from([";", "; ", " - "]))
def test_a_list_gives_its_highest_value(tenths, separator):
    text = separator.join(f"{value / 10}" for value in tenths)
    assert parse_length_m(text) == parse_length_m(text.replace(".", ",")) == max(tenths) / 10


@given(st.integers(1, 3000), st.integers(0, 11))
def test_feet_and_inches(feet, inches):
    assert parse_length_m(f"{feet}'{inches}\"") == pytest.approx((feet * 12 + inches) * 0.0254)


@given(st.dictionaries(st.sampled_from(["height", "min_height", "building:levels"]), TAG_TEXT))
def test_any_tags_give_a_sound_prism_or_ask_for_an_estimate(tags):
    height_m, min_height_m, source = mapped_height(tags)
    assert source == "estimated" if height_m is None else 0 <= min_height_m < height_m <= TALLEST_M


def test_a_town_with_no_tags_goes_by_footprint_and_type():
    areas = np.array([20, 100, 300, 1000, 5000, 300.0])
    types = np.array(["yes"] * 5 + ["church"])
    estimates = estimate_heights_m(np.zeros((6, 2)), areas, types, np.full(6, np.nan))
    assert list(estimates) == [15, 22, 28, 35, 45, 70]


def test_an_estimate_follows_the_buildings_most_like_it():
    centres = np.repeat([[0.0, 0.0], [5000.0, 0.0]], 41, axis=0)
    heights = np.concatenate([np.full(40, 8.0), [np.nan], np.full(40, 90.0), [np.nan]])
    estimates = estimate_heights_m(centres, np.full(82, 200.0), np.full(82, "yes"), heights)
    assert (estimates[40], estimates[81]) == (11, 93)


def test_a_house_is_not_as_tall_as_the_towers_next_door():
    heights = np.array([*[12.0] * 28, 150, 180, 200, np.nan, np.nan])
    types = np.array(["house"] * 28 + ["office"] * 3 + ["house", "office"])
    estimates = estimate_heights_m(np.zeros((33, 2)), np.full(33, 120.0), types, heights)
    assert list(estimates[-2:]) == [15, 183]
