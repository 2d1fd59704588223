from setuptools import find_packages, setup

setup(
    name="uav_core",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_core"]),
        ("share/uav_core", ["package.xml"]),
    ],
    package_data={"uav_core": ["py.typed", "messages/msg/*", "bag/released_msgs/*", "city/data/*"]},
)
