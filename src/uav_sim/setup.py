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
            "report/vendor/*/*",
            "*.rviz",
        ]
    },
    entry_points={
        "console_scripts": [
            "world = uav_sim.ros.world:main",
            "monitor = uav_sim.ros.monitor:MonitorNode.main",
            "recorder = uav_sim.ros.recorder:RecorderNode.main",
            "bridge = uav_sim.ros.bridge:BridgeNode.main",
            "preflight = uav_sim.commands.preflight:main",
            "live = uav_sim.commands.live:main",
            "uav = uav_sim.cli:main",
        ]
    },
)
