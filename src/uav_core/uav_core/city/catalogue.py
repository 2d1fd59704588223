"""Finding a city by its bundled name or its file."""

from functools import cache
from pathlib import Path

from uav_core.city.downtown import generate_downtown
from uav_core.city.importer import import_city, read_survey
from uav_core.city.model import City
from uav_core.city.valley import generate_valley
from uav_core.support.errors import InputError, suggest

DEFAULT_CITY = "astana"
FLAT_CITIES = (DEFAULT_CITY, "downtown")  # where trainings and benchmarks fly by default
BUNDLED = (*FLAT_CITIES, "valley")


def load_city(name: str, folder: Path = Path()) -> City:
    """Return a bundled city by name, or import a map file whose path is relative to `folder`."""
    if name in BUNDLED:
        return _bundled(name)
    path = folder / Path(name).expanduser()
    if not path.suffix:
        raise InputError(
            f"city '{name}' is neither a map file nor one of {', '.join(BUNDLED)}."
            + suggest(name, BUNDLED)
        )
    return import_city(read_survey(path)).city


@cache
def _bundled(name: str) -> City:
    if name == "downtown":
        return generate_downtown()
    if name == "valley":
        return generate_valley()
    return City.from_geojson((Path(__file__).parent / "data" / f"{name}.geojson").read_bytes())
