from datetime import datetime, time

import openpyxl
import pytest

from uav_core import limits
from uav_core.errors import InputError
from uav_core.scenario.loading import load_scenario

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
