"""The stated limits on input, each well above real use."""

from uav_core.support.errors import InputError

MEGABYTE = 1_000_000

CITY_BYTES = 1000 * MEGABYTE  # once unpacked
JSON_BYTES = 250 * MEGABYTE  # JSON is parsed whole, at about ten times its size in memory
BUILDINGS = 500_000
EXTENT_M = 400_000  # from the origin
MAP_CELLS = 1_000_000_000  # of a grid or voxel map
SCENERY = 1_000_000  # wires, woods, trees and landmarks, as a map has them
TERRAIN_BYTES = 1000 * MEGABYTE  # of a packed file, once unpacked; a GeoTIFF is read in part
TERRAIN_BLOCK_CELLS = 100_000_000  # that a GeoTIFF stores together, and so are read together
TERRAIN_READ_CELLS = 500_000_000  # under one stretch of a city
TERRAIN_NODES = 16_000_000  # as a city stores them
DOWNLOAD_KM2 = 1000

SCENARIO_BYTES = 5 * MEGABYTE
SCENARIO_VALUES = 500_000  # with every YAML alias written out
SCENARIO_DEPTH = 20
TIMETABLE_BYTES = 50 * MEGABYTE  # once unpacked
TIMETABLE_COLUMNS = 200
FLIGHTS = 20_000
VEHICLE_TYPES = 100
PADS = 50  # of one vertiport
VIAS = 200  # of one flight
INTRUDERS = 1000
TRACK_SAMPLES = 500_000  # of all intruders
CHANGES = 1000  # in a scenario
ZONES = 10_000
ZONE_CLOSINGS = 1_000_000  # the intervals of all zones' hours
ZONE_RADIUS_M = 100_000
ZONE_KM2 = 10_000  # the zones' bounding boxes, summed inside the airspace
WEIGHTS_BYTES = 500 * MEGABYTE
DURATION_S = 366 * 86_400
EPISODES = 10_000_000
SWEPT = 200  # values of a sweep; each gets a row, a replay and a place in each chart
WORKERS = 256
SEED = 2**63 - 1


def refuse_over(amount: float, limit: float, what: str, where: object) -> None:
    """Raise InputError if an amount is over its limit. `what` is its unit, `where` its source."""
    if amount > limit:
        raise InputError(f"{where}: more than the limit of {limit:,.0f} {what}")
