from setuptools import find_packages, setup

setup(
    name="uav_tracker",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_tracker"]),
        ("share/uav_tracker", ["package.xml"]),
    ],
    package_data={"uav_tracker": ["py.typed"]},
    entry_points={"console_scripts": ["trackers = uav_tracker.node:TrackerHost.main"]},
)
