"""One short flight over DDS, for `./uav test --quick`. `test_ros.py` has the long ones."""

from support import needs_ros, uav, write_scenario


@needs_ros
def test_both_engines_write_the_same_trajectories(tmp_path):
    scenario = write_scenario(tmp_path, [([0, 0, 20], [99, 0, 20]), ([99, 0, 20], [0, 0, 20])])
    for engine in ("ros", "direct"):
        done = uav("run", scenario, "--engine", engine, "--out", tmp_path / engine)
        assert done.returncode == 0, done.stderr
    over_dds, direct = ((tmp_path / n / "trajectories.csv").read_bytes() for n in ("ros", "direct"))
    assert over_dds == direct
