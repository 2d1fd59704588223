from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_core.scenario.clock import Clock, clock_text, parse_clock
from uav_core.scenario.numbers import plain_number

MOMENTS = st.datetimes(datetime(2001, 1, 1), datetime(2090, 1, 1)).map(
    lambda t: t.replace(microsecond=0)
)


def offsets(*texts):
    times = [parse_clock(text) for text in texts]
    return [Clock(times, []).seconds(time) for time in times]


@given(st.times(), st.sampled_from(["%H:%M:%S", "%I:%M:%S %p", " %H:%M:%S Uhr"]))
def test_a_time_reads_back(time, layout):
    seconds = time.hour * 3600 + time.minute * 60 + time.second
    assert parse_clock(time.strftime(layout)).seconds == seconds


@given(MOMENTS, st.integers(0, 10**6), st.sampled_from(["%Y-%m-%dT", "%d.%m.%Y ", "%d %b %Y, "]))
def test_dated_times_keep_their_distance_and_show_again(first, gap_s, layout):
    second = first + timedelta(seconds=gap_s)
    times = [parse_clock(moment.strftime(f"{layout}%H:%M:%S")) for moment in (second, first)]
    clock = Clock(times, [])
    assert [clock.seconds(time) for time in times] == [gap_s, 0]
    assert clock_text(clock.iso_start(), gap_s) == second.isoformat(" ")


@given(st.text("0123456789:./- TZ+apm", max_size=22))
def test_any_text_is_a_time_or_a_value_error(text):
    try:
        time = parse_clock(text)
    except ValueError as error:
        reason = str(error)
    else:
        reason = None
        assert Clock([time], []).seconds(time) == 0
    assert reason != ""


def test_one_unmistakable_date_settles_the_order_for_all():
    assert offsets("12/01/2026 8:30", "13/01/2026 8:30") == [0, 86400]
    assert offsets("01/12/2026 8:30 AM", "01/13/2026 8:30 PM") == [0, 86400 + 43200]
    assert offsets("01/02/2026 8:30", "01/02/2026 9:30") == [0, 3600]
    with pytest.raises(ValueError, match="day/month or month/day"):
        offsets("01/02/2026 8:30", "02/02/2026 8:30")


def test_time_zones_and_midnight():
    assert offsets("2026-03-29T01:30+01:00", "2026-03-29T03:30+02:00") == [0, 3600]
    assert offsets("23:50", "24:10") == [0, 1200]
    assert Clock([parse_clock("23:50")], []).deadline_seconds(parse_clock("0:10"), 0.0) == 1200


@pytest.mark.parametrize(
    ("cell", "marks", "plain"),
    [
        ("12,5", ",", "12.5"),
        ("1.234,5", ",", "1234.5"),
        ("1 200", ",", "1200"),
        ("1,200", ",", "1.200"),
    ],
)
def test_numbers(cell, marks, plain):
    assert plain_number(cell, set(marks)) == plain


def test_a_mark_that_may_group_thousands_is_refused():
    with pytest.raises(ValueError, match=r"1200 or 1\.2"):
        plain_number("1,200", {"."})
