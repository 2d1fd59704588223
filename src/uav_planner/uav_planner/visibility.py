"""The exact shortest way through a polygon: A* over the corners that see each other.

What a corner sees is found by spreading a cone of sight from triangle to triangle.
"""

import heapq
import math
from typing import Any, NamedTuple

import numpy as np
import shapely

from uav_core.airspace.obstacles import outline_edges
from uav_core.arrays import Floats, Ints
from uav_core.numeric.kernels import allocating_kernel, kernel

_NONE = -1
_FLAT = 1e-9  # an area below this counts as a straight line


class Mesh(NamedTuple):
    """A polygon cut into triangles. Side 3 t + k runs anticlockwise from corner k of triangle t."""

    points_m: Floats  # (n, 2)
    tails: Ints  # the point at which each side begins
    twins: Ints  # the same side in the next triangle, or -1 along the rim
    along_rim: Ints  # (n, 2): the points before and after each, with the polygon on the left
    fan_starts: Ints  # where each point's sides begin in `fans`
    fans: Ints  # the sides, by tail


def mesh_of(area: Any) -> Mesh:
    """Triangulate a shapely polygon, which may have holes."""
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(area))
    corners_m = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3].reshape(-1, 2)
    points, tails = np.unique(corners_m @ (1, 1j), return_inverse=True)
    heads = np.roll(tails.reshape(-1, 3), -1, axis=1).ravel()
    keys, wanted = tails * len(points) + heads, heads * len(points) + tails
    fans = np.argsort(keys)
    twins = fans[np.searchsorted(keys[fans], wanted).clip(max=len(keys) - 1)]
    twins[keys[twins] != wanted] = _NONE
    rim_m = outline_edges(shapely.orient_polygons([area]))[0].reshape(-1, 2, 2)
    before, after = np.searchsorted(points, rim_m @ (1, 1j)).clip(max=len(points) - 1).T
    along_rim = np.zeros((len(points), 2), np.int64)
    along_rim[after, 0], along_rim[before, 1] = before, after
    fan_starts = np.searchsorted(tails[fans], np.arange(len(points) + 1))
    points_m = np.column_stack([points.real, points.imag])
    return Mesh(points_m, tails, twins, along_rim, fan_starts, fans)


@kernel
def _leftness(points_m: Floats, a: int, b: int, c: int) -> float:
    """Return twice the area of a triangle: positive if c lies to the left of the way a to b."""
    x, y = points_m[a, 0], points_m[a, 1]
    return float(
        (points_m[b, 0] - x) * (points_m[c, 1] - y) - (points_m[b, 1] - y) * (points_m[c, 0] - x)
    )


@kernel
def _apart_m(points_m: Floats, a: int, b: int) -> float:
    x, y = points_m[a, 0] - points_m[b, 0], points_m[a, 1] - points_m[b, 1]
    return math.sqrt(x * x + y * y)


@kernel
def _next_side(side: int) -> int:
    return side - 2 if side % 3 == 2 else side + 1


@kernel
def _triangle_at(mesh: Mesh, points_m: Floats, point: int) -> int:
    """Return the triangle that holds a point, or that misses it by least."""
    best, deepest_m = 0, -math.inf
    for triangle in range(len(mesh.tails) // 3):
        depth_m = math.inf
        for side in range(3 * triangle, 3 * triangle + 3):
            a, b = mesh.tails[side], mesh.tails[_next_side(side)]
            depth_m = min(depth_m, _leftness(points_m, a, b, point) / _apart_m(points_m, a, b))
            if depth_m <= deepest_m:
                break
        if depth_m > deepest_m:
            best, deepest_m = triangle, depth_m
            if depth_m > 0.0:
                break
    return best


@kernel
def _wall_side(mesh: Mesh, points_m: Floats, eye: int, corner: int) -> int:
    """Return 1 if a ray grazes a corner with the wall on its left, -1 on its right, or else 0."""
    before, after = mesh.along_rim[corner, 0], mesh.along_rim[corner, 1]
    if _leftness(points_m, before, corner, after) > _FLAT:
        return 0
    first, second = (
        _leftness(points_m, eye, corner, before),
        _leftness(points_m, eye, corner, after),
    )
    if min(first, second) < -_FLAT and max(first, second) > _FLAT:
        return 0
    return 1 if first + second > 0.0 else -1


@kernel
def _is_taut(
    mesh: Mesh, points_m: Floats, parent: int, corner: int, wall: int, cone: tuple[int, int]
) -> bool:
    """Tell whether a way from `parent` that wraps round a corner can go on between two points."""
    rim = mesh.along_rim[corner, 0 if wall > 0 else 1]
    is_bent = is_free = False
    for point in cone:
        is_bent |= wall * _leftness(points_m, parent, corner, point) >= -_FLAT
        is_free |= wall * _leftness(points_m, corner, rim, point) <= _FLAT
    return is_bent and is_free


@allocating_kernel
def shortest_way_m(mesh: Mesh, ends_m: Floats) -> Floats:
    """Return the (n, 2) points of the shortest way between two in the mesh, or none."""
    points_m = np.vstack((mesh.points_m, ends_m))
    start, goal, tails = len(points_m) - 2, len(points_m) - 1, mesh.tails
    first, last = _triangle_at(mesh, points_m, start), _triangle_at(mesh, points_m, goal)
    if first == last:
        return ends_m
    costs_m, parents = np.full(len(points_m), np.inf), np.full(len(points_m), _NONE)
    walls, is_closed = np.zeros(len(points_m), np.int64), np.zeros(len(points_m), np.bool_)
    costs_m[start], queue = 0.0, [(0.0, start)]
    seen, cones = [start], [(0, 0, 0)][:0]  # a side to look through, between a right and a left
    while queue and queue[0][1] != goal:
        eye = heapq.heappop(queue)[1]
        if is_closed[eye]:
            continue
        is_closed[eye] = True
        seen.clear()
        for index in range(3 if eye == start else mesh.fan_starts[eye + 1] - mesh.fan_starts[eye]):
            own = 3 * first + index if eye == start else mesh.fans[mesh.fan_starts[eye] + index]
            side = _next_side(own)
            cones.append((side, tails[side], tails[_next_side(side)]))
            seen.extend((tails[side], tails[_next_side(side)], goal if side // 3 == last else eye))
        while cones:
            side, right, left = cones.pop()
            side = mesh.twins[side]
            if side == _NONE or not (
                eye == start
                or _is_taut(mesh, points_m, parents[eye], eye, walls[eye], (right, left))
            ):
                continue
            if side // 3 == last and (
                _leftness(points_m, eye, right, goal) >= -_FLAT
                and _leftness(points_m, eye, left, goal) <= _FLAT
            ):
                seen.append(goal)
            right_side = _next_side(side)
            apex = tails[_next_side(right_side)]
            is_past_right = _leftness(points_m, eye, right, apex) >= 0.0
            is_before_left = _leftness(points_m, eye, left, apex) <= 0.0
            if is_past_right and is_before_left:
                seen.append(apex)
            if is_past_right:
                cones.append((right_side, right, apex if is_before_left else left))
            if is_before_left:
                cones.append((_next_side(right_side), apex if is_past_right else right, left))
        for point in seen:
            cost_m = costs_m[eye] + _apart_m(points_m, eye, point)
            if cost_m < costs_m[point] and not is_closed[point]:
                wall = 1 if point == goal else _wall_side(mesh, points_m, eye, point)
                if wall:
                    costs_m[point], parents[point], walls[point] = cost_m, eye, wall
                    heapq.heappush(queue, (cost_m + _apart_m(points_m, point, goal), point))
    way = [goal] if queue else [goal][:0]
    while way and way[-1] != start:
        way.append(parents[way[-1]])
    return points_m[np.array(way[::-1])]
