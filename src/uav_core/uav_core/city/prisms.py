"""Extruding footprints to prisms, with the heights that their tags give or else estimates."""

import numpy as np
import shapely

from uav_core.arrays import Floats, Records
from uav_core.city.frame import Frame
from uav_core.city.heights import LEVEL_M, TALLEST_M, mapped_height
from uav_core.city.model import BUILDING, City
from uav_core.city.structures import Structure, structure_of
from uav_core.city.survey import (
    Footprint,
    Survey,
    is_building,
    is_only_a_structure,
    is_part,
    stated_kind,
)

_PART, _STRUCTURE = "part", "structure"
_ON_A_ROOF = ("roof", "rooftop")


def prisms_of(survey: Survey, outlines: Records, frame: Frame) -> City:
    """Return a prism for each footprint, with its heights rounded outwards to centimetres."""
    footprints = survey.footprints
    mapped = [mapped_height(footprint.tags) for footprint in footprints]
    heights_m = np.array([own.height_m for own in mapped], float)
    min_heights_m = np.array([own.min_height_m for own in mapped])
    if (is_missing := np.isnan(heights_m)).any():
        traits = building_traits(footprints, outlines, frame)
        estimates_m = with_estimates_m(footprints, traits, heights_m)
        heights_m[is_missing] = np.maximum(estimates_m, min_heights_m + LEVEL_M)[is_missing]
    structures = {
        index: structure
        for index, footprint in enumerate(footprints)
        if (structure := structure_of(footprint.tags)) and not is_building(footprint.tags)
    }
    if structures:
        _raise_rooftop_structures(structures, footprints, outlines, heights_m)
    kinds = [(footprints[index].id, structure.kind) for index, structure in structures.items()]
    kinds += [(own.id, stated_kind(own.tags)) for own in footprints]
    if survey.frame:  # a city file states the kinds
        kinds = [(own.id, own.tags.get("kind", BUILDING)) for own in footprints]
    return City(
        frame=frame,
        ids=[footprint.id for footprint in footprints],
        outlines=outlines,
        heights_m=np.ceil(np.round(np.minimum(heights_m, TALLEST_M) * 100, 6)).clip(1) / 100,
        min_heights_m=np.floor(np.round(min_heights_m * 100, 6)) / 100,
        height_sources=[own.source for own in mapped],
        credit=survey.credit,
        kinds={name: kind for name, kind in kinds if kind != BUILDING},
    )


def building_traits(
    footprints: list[Footprint], outlines: Records, frame: Frame
) -> tuple[Floats, Floats, Records]:
    """Return the inputs of a height estimate: (n, 2) centres in m, areas in m², and types."""
    # Far from the origin, where only cropped buildings lie, the projection has no value.
    outlines_m = shapely.transform(
        outlines, lambda degrees: np.nan_to_num(frame.to_map(degrees), posinf=1e8, neginf=-1e8)
    )
    types = np.array([_type(footprint.tags) for footprint in footprints])
    return shapely.get_coordinates(shapely.centroid(outlines_m)), shapely.area(outlines_m), types


def _type(tags: dict[str, str]) -> str:
    if is_part(tags):
        return _PART
    if is_only_a_structure(tags):
        return _STRUCTURE
    return tags.get("building", tags.get("class", "yes"))[:32]  # Overture says `class`


def with_estimates_m(
    footprints: list[Footprint], traits: tuple[Floats, Floats, Records], heights_m: Floats
) -> Floats:
    """Return `heights_m` with an estimate in place of each NaN.

    Whole buildings go by whole buildings alone, or a tower of many parts would count many times.
    """
    from uav_core.city.estimates import estimate_heights_m, tallest_likely_m

    types, filled_m = traits[2], heights_m.copy()
    is_whole = ~np.isin(types, (_PART, _STRUCTURE))
    for is_wanted, is_used in ((is_whole, is_whole), (types == _PART, types != _STRUCTURE)):
        if np.isnan(heights_m[is_wanted]).any():
            used = (column[is_used] for column in (*traits, heights_m))
            filled_m[is_wanted] = estimate_heights_m(*used)[is_wanted[is_used]]
    is_bounded = is_whole & np.isnan(heights_m)  # a part may be a spire on a tower
    filled_m[is_bounded] = np.minimum(filled_m, tallest_likely_m(traits[1], types))[is_bounded]
    for index in np.flatnonzero(np.isnan(heights_m)):
        if structure := structure_of(footprints[index].tags):
            filled_m[index] = np.fmax(filled_m[index], structure.height_m)
    return filled_m


def _raise_rooftop_structures(
    structures: dict[int, Structure], footprints: list[Footprint], outlines: Records, tops_m: Floats
) -> None:
    """Add the roof's height to that of a mast on it, which is mostly mapped with only its own."""
    tree = shapely.STRtree(outlines)
    for index, structure in structures.items():
        tags, under = footprints[index].tags, tree.query(outlines[index].centroid, "intersects")
        roof_m = max((tops_m[own] for own in under if own not in structures), default=0.0)
        is_hidden = structure.kind in ("mast", "chimney") and tops_m[index] < roof_m
        if is_hidden or tags.get("location") in _ON_A_ROOF:
            tops_m[index] += roof_m
