"""How often an estimated height reaches the true one."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.cells import Row
from benchmarks.measurements import UNSEEN, Measurements, real_maps
from uav_core.city.heights import height_from_levels_m, mapped_height, tagged_height_m
from uav_core.city.importer import central_frame, read_survey
from uav_core.city.outlines import stored_outlines
from uav_core.city.prisms import building_traits, with_estimates_m
from uav_core.city.survey import Reading, Survey, is_only_a_structure

_MAPS = {
    "Astana, centre": "astana_centre.geojson",
    "Astana, whole": "astana_whole.geojson",
    **UNSEEN,
    "San Francisco": "sf_downtown.osm.pbf",
}
_BLOCK_M = 250.0
_HIDDEN_SHARE = 0.3
_REPEATS = 20


def heights(_: Measurements) -> Iterator[Row]:
    files = real_maps()
    for name, file in _MAPS.items():
        if file in files:
            yield {"City": name, **_measure(read_survey(files[file]))}
    if world := os.environ.get("UAV_TEST_WORLD"):
        vienna = read_survey(Path(world, "vienna/buildings.gpkg"), Reading("bldg_h_max"))
        yield {"City": "Vienna", **_measure(vienna)}


def _measure(survey: Survey) -> Row:
    footprints = [own for own in survey.footprints if not is_only_a_structure(own.tags)]
    outlines = stored_outlines([footprint.shape for footprint in footprints])[0]
    traits = building_traits(footprints, outlines, central_frame(outlines))
    true_m = np.array([mapped_height(footprint.tags).height_m for footprint in footprints], float)
    known = np.flatnonzero(~np.isnan(true_m))
    blocks = np.unique(traits[0][known] // _BLOCK_M, axis=0, return_inverse=True)[1].ravel()
    ratios, hidden_m = [], []
    for repeat in range(_REPEATS):
        turns = np.random.default_rng(repeat).permutation(blocks.max() + 1)[blocks]
        hidden = known[turns <= np.quantile(turns, _HIDDEN_SHARE)]
        shown_m = true_m.copy()
        shown_m[hidden] = np.nan
        ratios += [with_estimates_m(footprints, traits, shown_m)[hidden] / true_m[hidden]]
        hidden_m += [true_m[hidden]]
    ratio, is_tall = (
        np.concatenate(ratios),
        np.concatenate(hidden_m) >= np.quantile(true_m[known], 0.9),
    )

    tags = [footprint.tags for footprint in footprints]
    both_m = np.array([(height_from_levels_m(own), tagged_height_m(own)) for own in tags], float)
    from_levels_m, tagged_m = both_m[~np.isnan(both_m).any(axis=1)].T
    by_levels = (
        f"{np.mean(from_levels_m >= tagged_m):.1%} of {len(tagged_m):,}" if len(tagged_m) else "–"
    )
    return {
        "Estimate reaches the height": f"{np.mean(ratio >= 1):.1%}",
        "Median ratio": f"{np.median(ratio):.2f}",
        "In the tallest tenth": f"{np.mean(ratio[is_tall] >= 1):.1%}",
        "Levels alone reach the tagged height": by_levels,
    }
