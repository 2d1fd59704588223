"""BlueSky, with state-based conflict detection and MVP resolution. Only its step is timed.

Each flight heads straight for its goal, on one of 16 levels that its bearing picks.
"""

from pathlib import Path

import bluesky
import numpy as np

from benchmarks.speed import work
from benchmarks.speed.side import Lap, Run, timed

_LEVELS, _LEVEL_M = 16, 9.144
_LOOK_AHEAD_S = 10
_NEAR_DEG = 5e-4  # 40 to 55 m


def flights(folder: Path, setting: str) -> Run:
    given, (method, step_s, _) = work.load(folder), setting.split()
    bluesky.init(detached=True, workdir=folder)  # detached, it opens no socket
    traffic, simulation, command = bluesky.traf, bluesky.sim, bluesky.stack.stack
    command(f"DT {step_s}", f"CDMETHOD {method.rstrip(',')}", "RESO MVP", f"DTLOOK {_LOOK_AHEAD_S}")
    command(f"ZONER {given['across_m'] / 1852}", f"ZONEDH {given['vertical_m'] / 0.3048}", "OP")
    simulation.step()
    starts, goals = given["starts"], given["goals"]  # longitudes and latitudes
    bearings = bluesky.tools.geo.qdrdist(*starts.T[::-1], *goals.T[::-1])[0] % 360
    heights_m = (1 + bearings * _LEVELS // 360) * _LEVEL_M
    has_left = np.zeros(len(starts), bool)

    def come_and_go() -> None:
        gaps = np.column_stack([traffic.lon, traffic.lat]) - goals[list(map(int, traffic.id))]
        if len(arrived := np.flatnonzero(np.abs(gaps).max(axis=1) < _NEAR_DEG)):
            traffic.delete(arrived)
        for flight in np.flatnonzero(~has_left & (given["depart_s"] <= simulation.simt)):
            gaps = np.abs(np.column_stack([traffic.lon, traffic.lat]) - starts[flight]).max(axis=1)
            if ((gaps < _NEAR_DEG) & (np.abs(traffic.alt - heights_m[flight]) < 1)).any():
                continue  # two at one spot would make MVP divide by zero
            (lon, lat), has_left[flight] = starts[flight].tolist(), True
            course = bearings[flight], heights_m[flight], given["speeds_mps"][flight]
            traffic.cre(str(flight), "M600", lat, lon, *course)
            command(f"ADDWPT {flight} {goals[flight, 1]},{goals[flight, 0]}")
        bluesky.stack.simstack.process()

    def fly(duration_s: float) -> Lap:
        seconds = flown_s = 0.0
        for _ in range(round(duration_s / simulation.simdt)):
            come_and_go()
            seconds += timed(simulation.step)[0]
            flown_s += traffic.ntraf * simulation.simdt
        answer = {"airborne": traffic.ntraf, "conflicts": len(traffic.cd.confpairs_all)}
        return Lap(seconds, flown_s, answer | {"speed_mps": float(traffic.gs.mean())})

    fly(work.TRAFFIC_BUILDS_S)
    return lambda _: fly(work.TRAFFIC_LAP_S)
