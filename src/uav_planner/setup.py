from setuptools import find_packages, setup

setup(
    name="uav_planner",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_planner"]),
        ("share/uav_planner", ["package.xml"]),
    ],
    package_data={"uav_planner": ["py.typed"]},
    entry_points={"console_scripts": ["planner = uav_planner.node:PlannerNode.main"]},
)
