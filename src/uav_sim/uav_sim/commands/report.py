"""`uav report`: write a run's folder from its bag."""

import shutil
from argparse import Namespace
from pathlib import Path

from uav_core.bag.reader import Bag
from uav_core.bag.writer import BAG_FOLDER
from uav_core.support.disk import Writing
from uav_core.support.errors import InputError
from uav_sim.analysis.playback import check_episode, playbacks
from uav_sim.report.folder import write_episode
from uav_sim.report.sampling import Trajectories
from uav_sim.support.output import check_free, new_folder, write_settings


def main(options: Namespace) -> int:
    """Copy the bag into a new folder, report its episodes there, and return the exit status."""
    check_free(options.out)
    bag = Bag(options.bag)
    check_episode(bag, options.episode)
    if options.out and bag.path.resolve() in options.out.resolve().parents:
        raise InputError(f"--out {options.out}: it lies inside the bag")
    folder = new_folder(options.out, "report")
    with Writing(folder, "The bag is unharmed. Make room, or choose an --out on another disk."):
        _write(bag, folder, options)
    return 0


def _write(bag: Bag, folder: Path, options: Namespace) -> None:
    write_settings(folder, bag.mission.settings, bag.mission.spec.episodes[0].seed)
    (folder / BAG_FOLDER).mkdir()
    for file in bag.files:
        with Writing(copy := folder / BAG_FOLDER / file.name):
            shutil.copyfile(file, copy)
    is_one = len(bag.mission.episodes) == 1 or options.episode is not None
    trajectories = Trajectories(options.trajectories, options.every_s)
    for playback in playbacks(bag):
        if options.episode in (None, playback.episode.number):
            target = folder if is_one else folder / f"episode-{playback.episode.number}"
            target.mkdir(exist_ok=True)
            print(write_episode(playback, target, trajectories, options.views).summary(target))
