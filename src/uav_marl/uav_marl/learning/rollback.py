"""Going back to the best networks so far when the success of training flights collapses."""

from collections import deque
from collections.abc import Iterable

from uav_core.arrays import Records
from uav_core.settings.learning import MarlSettings
from uav_learning.training.checkpoints import State
from uav_learning.training.learner import Learner

_PREFIX = "rollback/"


class Rollback:
    """Keeps a copy of the best networks, and restores it when the success rate collapses.

    The critics go back too: a spoilt one would soon spoil the restored actor again.
    """

    def __init__(self, settings: MarlSettings, networks: Learner) -> None:
        self._settings, self._networks = settings, networks
        self._window: deque[bool] = deque(maxlen=settings.rollback_episodes)
        self._saved: dict[str, Records] = {}
        self._best, self.count = 0.0, 0

    def judge(self, successes: Iterable[bool]) -> None:
        """Add episodes' successes to the window, then save or roll back (APF eq. 11).

        Unlike in the paper, a best below `rollback_floor` is not kept, and the best is measured
        anew after a rollback.
        """
        settings, networks = self._settings, self._networks
        self._window.extend(map(bool, successes))
        if len(self._window) < settings.rollback_episodes:
            return
        success = sum(self._window) / len(self._window)
        if success >= max(self._best, settings.rollback_floor):
            self._best, self._saved = success, networks.network_state()
        elif success < settings.rollback_share * self._best:
            networks.restore_networks(self._saved)
            # The best window may have been luck, which the same networks would never reach again.
            self._window.clear()
            self._best, self.count = max(success, settings.rollback_floor), self.count + 1

    def state(self) -> State:
        """Return the saved networks and the window, as part of a checkpoint."""
        arrays = {_PREFIX + name: array for name, array in self._saved.items()}
        return arrays | {"rollback": [list(self._window), self._best, self.count]}

    def restore(self, state: State) -> None:
        """Load the saved networks and the window from a checkpoint."""
        window, self._best, self.count = state["rollback"]
        self._window.extend(window)
        saved = (name for name in state if name.startswith(_PREFIX))
        self._saved = {name.removeprefix(_PREFIX): state[name] for name in saved}
