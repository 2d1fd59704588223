from datetime import datetime, time
from itertools import accumulate

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import to_excel

from uav_core.scenario.clock import Clock, ClockTime
from uav_core.scenario.loading import load_scenario
from uav_core.scenario.time_numbers import as_clock_times
from uav_core.support import limits
from uav_core.support.errors import InputError

CLEAN = """id,from,to,goal_lat,goal_lon,goal_alt_m,depart,max_speed_mps,Cargo
007,Depot,Süd,,,,08:30:00,12.5,"nuts, bolts"
Süd 2,Süd,,51.165,71.44,117.5,08:31:05,,1.50
"""
GERMAN = """\ufeffsep=;
Flugplan Montag;;;;;;;;
;;;;;;;;
 ID ;From;To;Goal Lat;Goal Lon;Goal Alt (m);Depart;Max Speed (m/s);Cargo;
="007";depot;Süd;;;;8:30;12,5;nuts, bolts;
;;;;;;;;
Süd 2 ;Süd;;51,165;71,44;117,5;8:31:05 AM;;1.50
"""
SCENARIO = "vertiports: {Depot: [-710, -120], Süd: [0, -850]}\nflights: "


@pytest.fixture
def load(tmp_path):
    def load(content, name="t.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        (tmp_path / "s.yaml").write_text(SCENARIO + name, encoding="utf-8")
        return load_scenario(tmp_path / "s.yaml").spec

    return load


def test_the_clean_file(load):
    spec = load(CLEAN)
    first, second = spec.episodes[0].flights
    assert (spec.clock_start, first.id, first.max_speed_mps) == ("08:30:00", "007", 12.5)
    assert (second.depart_s, second.goal.point_m[2], second.extra) == (65, 117.5, {"Cargo": "1.50"})


@pytest.mark.parametrize(
    "content",
    [GERMAN, GERMAN.replace("\n", "\r\n"), GERMAN[1:].replace(";", "\t").encode("utf-16")],
    ids=["semicolons", "crlf", "unicode text"],
)
def test_files_from_other_locales_read_alike(load, content):
    assert load(content) == load(CLEAN)


@pytest.mark.parametrize("moment", [time, lambda *hms: datetime(2026, 5, 31, *hms)])
def test_a_workbook_reads_alike(load, tmp_path, moment):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Monday")
    for row in (
        ["Flights"],
        [],
        CLEAN.splitlines()[0].split(","),
        [7, "Depot", "Süd", None, None, None, moment(8, 30, 0), 12.5, "nuts, bolts"],
        ["Süd 2", "Süd", None, 51.165, 71.44, 117.5, moment(8, 31, 5), None, "1.50"],
    ):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert load(None, "t.xlsx").episodes == load(CLEAN).episodes
    sheet["G5"] = "=G4+1/24"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="G5: its formula has no saved result"):
        load(None, "t.xlsx")


def test_a_date_column_keeps_days_apart(load):
    spec = load("id,from,to,date,depart\na,Depot,Süd,31.05.2026,8:30\nb,Depot,Süd,01.06.2026,8:30")
    assert [flight.depart_s for flight in spec.episodes[0].flights] == [0, 86400]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("51.165,71.44", "71.44,51.165"), "row 3.*swapped"),
        (CLEAN.replace("Depot", "Dpot"), "row 2.*Did you mean 'Depot'"),
        (CLEAN.replace("08:31:05", "65"), "row 3.*clock times or seconds"),
        (CLEAN.replace("08:31:05", "8:61"), "row 3.*no clock shows"),
        (CLEAN.replace("12.5", "12,5"), "row 2.*more cells than the header"),
        (CLEAN.replace("depart", "deprt"), "row 1.*Did you mean 'depart'"),
        (CLEAN.replace("Cargo", "ID"), "row 1.*twice"),
        (CLEAN.replace("Süd,,51", "Süd,Depot,51"), "row 3.*not both"),
        (CLEAN.replace("Depot", "x").replace("117.5", "y"), "row 3.*'y'.*row 2.*'x'"),
        (CLEAN.encode("cp1252"), "line 2.*CSV UTF-8"),
        (CLEAN.splitlines()[0], "no flights"),
        ("a,b\n1,2", "no header row"),
        ("id,from,to\n" + "a,b,c\n" * (limits.FLIGHTS + 1), "limit of 20,000 flights"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_what_cannot_be_read_names_its_row_and_cause(load, content, message):
    with pytest.raises(InputError, match=f"(?s)t.csv.*{message}"):
        load(content)


def table(headings, *rows, delimiter=","):
    """Return a timetable with these further columns. A row is its further cells."""
    lines = [f"id,from,to,{headings}"] + [f"{n},Depot,Süd,{row}" for n, row in enumerate(rows)]
    return "\n".join(lines).replace(",", delimiter) + "\n"


def departures(spec):
    return spec.clock_start, [flight.depart_s for flight in spec.episodes[0].flights]


@pytest.mark.parametrize(
    "heading",
    [
        *("Departure (local)", "ETD", "Scheduled departure", "time", "STD (UTC)", "Dep. time"),
        *("Take-off", "departureTime", "Start time", "Abflug", "Départ", "Time [hh:mm]"),
    ],
)
def test_departures_under_other_headings_are_read(load, heading):
    assert departures(load(table(heading, "8:30", "9:15"))) == ("08:30:00", [0, 2700])


DAY = 86_400


@pytest.mark.parametrize(
    ("content", "start", "seconds"),
    [
        (table("depart", "23:58", "00:02"), "23:58:00", [0, 240]),
        (table("depart", "00:02", "23:58", "0:30", "23:59"), "23:58:00", [240, 0, 1920, 60]),
        (table("depart", "6:00", "15:00", "23:30", "0:15"), "06:00:00", [0, 32400, 63000, 65700]),
        (table("depart", "11:58 PM", "12:02 AM"), "23:58:00", [0, 240]),
        (table("depart", "18:00", "6:00", "12:00"), "06:00:00", [43200, 0, 21600]),
        (table("depart", "0:02", "23:58"), "00:02:00", [0, 86160]),
        (
            table("date,depart", "30.05.2026,8.30", "31.05.2026,8.30", delimiter=";"),
            "2026-05-30T08:30:00",
            [0, DAY],
        ),
        (
            table("date,depart", "2026-05-30,8.30", "2026-05-30,9.15"),
            "2026-05-30T08:30:00",
            [0, 2700],
        ),
        (table("depart", "30.05.2026 8.30", "30.05.2026 9.15"), "2026-05-30T08:30:00", [0, 2700]),
        (table("depart", "08.30", "10.15"), "08:30:00", [0, 6300]),
        (table("depart", "8.30 Uhr", "9.15 pm"), "08:30:00", [0, 45900]),
        (table("depart", "8:30", "9.15"), "08:30:00", [0, 2700]),
        (table("ETD", "0830", "915"), "08:30:00", [0, 2700]),
        (table("depart", "46173.35416667", "46173.38541667"), "2026-05-31T08:30:00", [0, 2700]),
        (table("depart", "46173.3542", "46174.375"), "2026-05-31T08:30:00", [0, DAY + 1800]),
        (table("depart", '"46173,35416667"', "46174"), "2026-05-31T08:30:00", [0, 55800]),
        (table("depart", "0.354166667", "0.375"), "08:30:00", [0, 1800]),
        (table("date,depart", "46173,0.375", "46174,0.5"), "2026-05-31T09:00:00", [0, 97200]),
        (table("Day,ETD", "2026-05-30,8:30", "2026-05-31,8:30"), "2026-05-30T08:30:00", [0, DAY]),
        (
            table("Departure date,Departure time", "30 May 2026,8:30", "31 May 2026,8:30"),
            "2026-05-30T08:30:00",
            [0, DAY],
        ),
        (table("date", "2026-05-30 8:30", "2026-05-30 9:15"), "2026-05-30T08:30:00", [0, 2700]),
        (table("depart,ETD", ",8:30", ",9:15"), "08:30:00", [0, 2700]),
        # What counts seconds, or is the user's own, stays so.
        (table("depart", "0.00", "8.30", ""), "", [0, 8.3, 0]),
        (table("depart", "0.125", "0.7312"), "", [0.125, 0.7312]),
        (table("depart", "600", "1200", "30 s"), "", [600, 1200, 30]),
        (table("depart", "43200", "43260"), "", [43200, 43260]),
        (table("depart_s", "8.30", "46173.35416667"), "", [8.3, 46173.35416667]),
        (table("Time (s)", "5", "20"), "", [5, 20]),
        (table("date,depart", "2026-05-30,0", "2026-05-30,90"), "", [0, 90]),
        (table("depart,created", "5,9:00", "6,9:10"), "", [5, 6]),
        (table("depart,order date", "8:30,2026-05-01", "8:31,2026-05-02"), "08:30:00", [0, 60]),
        (table("price,service time", "8.30,60", "9.15,90"), "", [0, 0]),
        (table("note", '"ring, wait,\nthen knock, twice, hard"', '12" pizza'), "", [0, 0]),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_times_are_read_as_their_writer_meant_them(load, content, start, seconds):
    assert departures(load(content)) == (start, seconds)


@pytest.mark.parametrize("heading", ["arrive_by", "Arrive by (local)", "Deadline", "ETA"])
def test_deadlines_follow_their_departure_over_midnight(load, heading):
    spec = load(table(f"depart,{heading}", "23:50,23:59", "23:58,0:10", "0:02,0:20"))
    assert [flight.arrive_by_s for flight in spec.episodes[0].flights] == [540, 1200, 1800]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("cargo", '"12 inch pizza', "food", "mail"), "row 2: a quote is never closed"),
        (table("cargo", "food", '"pizza')[:-1], "row 3: a quote is never closed"),
        (table("cargo", '"pizza', *["x" * 50] * 3000), "row 2: a quote is never closed"),
        (table("cargo", '"pizza', "food", '7" sub', "mail"), "row 2: a quote is not closed"),
        (table("cargo", '"pizza', '"food"', delimiter=";"), "row 2: a quote is not closed"),
        ('id,from,to\n"1,Depot,Süd\n"2",Süd,Depot\n', "row 2: a quote is not closed"),
        (table('"cargo', "food"), "row 1: a quote is never closed"),
        ("0,Süd,Depot,tea\n" + table("cargo", "food"), "row 1: it stands above the header"),
        (table("Lähtö", "8:30", "9:15"), "'Lähtö' seems to hold times"),
        (table("", "8:30", "9:15"), "number 4 seems to hold times"),
        (table("Departure (min)", "0", "15"), r"'Departure \(min\)' seems to hold times"),
        (table("time", "0", "15"), "'time' seems to hold times"),
        (table("Scheduled departure", "0", "15"), "could be seconds or a time on the clock"),
        (table("STD,ETD", "8:30,8:35"), "'STD' and 'ETD' could each be 'depart'"),
        (table("Departure (mm:ss)", "0:30"), "has no hours"),
        (table("ETD (UTC),ETA (local)", "8:30,10:40"), "Use one clock"),
        (table("depart,Deadline (min)", "0,5"), "seems to hold deadlines"),
        (table("depart", "8.30", "9.15"), "'8.30' could be seconds or a time"),
        (table("depart", "0830", "0915"), "'0830' could be seconds or a time"),
        (table("depart", "46173.25", "46173.5"), "could be seconds or a time"),
        (table("depart", "30.05.26"), "row 2.*neither seconds nor a clock time"),
        (table("date,depart", "2026-05-30,8.3", "2026-05-30,9.15"), "could be seconds or a time"),
        (table("date,depart", "2026-05-30,0", "2026-05-31,0"), "could be seconds or a time"),
        (table("date", "2026-05-30", "2026-05-31"), "different dates, but no time of day"),
        (table("Päivä,depart", "2026-05-30,8:30", "2026-05-31,8:30"), "holds several dates"),
        (table("day,depart", "Mon,8:30", "Tue,8:30"), "row 2"),
        (table("depart", "8:30", "12:00", ""), "row 4.*has no departure"),
        (table("depart,arrive_by", "8:30,8:25"), "row 2.*due at 8:25, before it leaves at 8:30"),
        (table("depart,arrive_by", "23:58,", "0:02,23:59"), "row 3.*before it leaves"),
        (table("depart", "22:00", "6:00"), "could be earlier or later.*30:00"),
        (table("depart", "6:00", "14:00", "23:00", "1:00", "9:00"), "could be earlier or later"),
        (table("depart", "11:50", "12:20", "1:05"), "13:05 for the afternoon"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_no_row_and_no_time_is_lost_in_silence(load, content, message):
    with pytest.raises(InputError, match=f"(?s)t.csv.*{message}"):
        load(content)


def test_usual_headings_and_pasted_tables_read_alike(load):
    header = "Flight,Origin,Destination\n"
    pasted = f"{header}a,Depot,Süd\n{header}b,Süd,Depot\n"
    assert load(pasted) == load("id,from,to\na,Depot,Süd\nb,Süd,Depot")
    own = load("id,from,to,Origin\na,Depot,Süd,Spain").episodes[0].flights[0]
    assert own.extra == {"Origin": "Spain"}


@given(st.integers(0, DAY - 1), st.lists(st.integers(1, 3600), min_size=1, max_size=20))
@settings(derandomize=True, max_examples=60)
def test_a_day_of_departures_in_order_keeps_its_gaps_from_any_start(first_s, gaps_s):
    seconds = [0, *accumulate(gaps_s)]
    times = [ClockTime((first_s + offset_s) % DAY) for offset_s in seconds]
    assert [Clock(times, []).seconds(time) for time in times] == seconds


@given(st.lists(st.datetimes(datetime(2020, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5))
@settings(derandomize=True, max_examples=60)
def test_a_spreadsheets_date_numbers_read_back_to_the_second(moments):
    moments = [moment.replace(microsecond=0) for moment in [*moments, datetime(2026, 5, 31, 8, 30)]]
    cells = [f"{to_excel(moment):.8f}" for moment in moments]
    texts = as_clock_times(cells)
    assert [datetime.fromisoformat(texts[cell]) for cell in cells] == moments
