from setuptools import find_packages, setup

setup(
    name="uav_sim",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_sim"]),
        ("share/uav_sim", ["package.xml"]),
        ("share/uav_sim/launch", ["launch/five_uav.launch.py", "launch/fleet.launch.py"]),
    ],
    package_data={
        "uav_sim": [
            "py.typed",
            "scenarios/*.yaml",
            "report/templates/*",
            "report/three/*",
            "*.rviz",
        ]
    },
    entry_points={
        "console_scripts": [
            "world = uav_sim.nodes.world:main",
            "monitor = uav_sim.nodes.monitor:main",
            "recorder = uav_sim.nodes.recorder:main",
            "bridge = uav_sim.nodes.bridge:main",
            "preflight = uav_sim.preflight:main",
            "uav = uav_sim.cli:main",
        ]
    },
)
