from setuptools import find_packages, setup

setup(
    name="uav_shield",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_shield"]),
        ("share/uav_shield", ["package.xml"]),
    ],
    package_data={"uav_shield": ["py.typed"]},
)
