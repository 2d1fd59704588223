"""Prioritised replay (section 3.4), with the importance weights that the paper leaves out."""

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats, Ints
from uav_core.numeric.kernels import allocating_kernel, kernel

_LEAST_ERROR = 0.01  # epsilon


class Priorities:
    """A sum tree over a replay's slots: node k holds the sum of nodes 2k and 2k + 1."""

    def __init__(self, capacity: int, alpha: float) -> None:
        self._alpha, self._first_leaf = alpha, 1 << (capacity - 1).bit_length()
        self.tree = np.zeros(2 * self._first_leaf)
        self.tree[0] = 1.0  # the tree has no node 0, so that holds a running high of the priorities

    def add(self, slots: Ints, is_usable: Floats) -> None:
        """Give new slots a high priority, so that they are soon drawn; unusable ones get 0."""
        _set_leaves(self.tree, self._first_leaf + slots, self.tree[0] * is_usable)

    def update(self, slots: Ints, errors: Floats) -> None:
        """Set these slots' priorities from their TD errors, unless one is not finite."""
        if np.isfinite(errors).all():
            priorities = (np.abs(errors, dtype=float) + _LEAST_ERROR) ** self._alpha
            # The highest ever would soon dwarf the rest, and leave only new steps to be drawn.
            self.tree[0] += 0.01 * (priorities.max() - self.tree[0])
            _set_leaves(self.tree, self._first_leaf + slots, priorities)

    def sample(self, count: int, beta: float, rng: Generator) -> tuple[Ints, Floats]:
        """Draw slots in proportion to their priorities (APF eq. 10).

        Return them with their importance weights, which have a mean of 1.
        """
        leaves = _find_leaves(self.tree, (np.arange(count) + rng.random(count)) / count)
        weights = self.tree[leaves] ** -beta
        return leaves - self._first_leaf, weights / weights.mean()


@kernel
def _set_leaves(tree: Floats, leaves: Ints, priorities: Floats) -> None:
    for index, node in enumerate(leaves):
        tree[node] = priorities[index]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@allocating_kernel
def _find_leaves(tree: Floats, shares: Floats) -> Ints:
    leaves = np.empty(len(shares), np.int64)
    for index, share in enumerate(shares):
        node, rest = 1, share * tree[1]
        while 2 * node < len(tree):
            node *= 2
            if rest >= tree[node] and tree[node + 1] > 0.0:
                node, rest = node + 1, rest - tree[node]
        leaves[index] = node
    return leaves
