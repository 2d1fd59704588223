import numpy as np
import pytest
from scipy.optimize import minimize

from uav_core.numeric.halfspaces import ROW_WIDTH, nearest_allowed, set_row
from uav_core.numeric.vectors import as_vec


@pytest.mark.parametrize("seed", range(20))
def test_the_projection_is_the_optimum(seed):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(6, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    inside, wanted = rng.uniform(-8, 8, 3), rng.uniform(-25, 25, 3)
    offsets, rows = normals @ inside - rng.uniform(0.5, 15, 6), np.empty((6, ROW_WIDTH))
    for index in range(6):
        set_row(rows, index, as_vec(normals[index]), offsets[index], 1000.0)
    limits = {"type": "ineq", "fun": lambda x: np.append(normals @ x - offsets, 400 - x @ x)}
    best = minimize(lambda x: ((x - wanted) ** 2).sum(), inside, constraints=limits, tol=1e-9).x
    assert nearest_allowed(as_vec(wanted), 20.0, rows, 6) == pytest.approx(best, abs=0.02)


def test_the_weaker_row_gives_way():
    rows = np.empty((2, ROW_WIDTH))
    set_row(rows, 0, (1.0, 0.0, 0.0), 3.0, 30.0)
    set_row(rows, 1, (-1.0, 0.0, 0.0), 2.0, 1000.0)
    assert nearest_allowed((0.0, 4.0, 0.0), 20.0, rows, 2) == pytest.approx((-2, 4, 0))
