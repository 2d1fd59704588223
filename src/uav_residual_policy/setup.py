from setuptools import find_packages, setup

setup(
    name="uav_residual_policy",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_residual_policy"]),
        ("share/uav_residual_policy", ["package.xml"]),
    ],
    package_data={"uav_residual_policy": ["py.typed", "weights/*"]},
    entry_points={"console_scripts": ["policy = uav_residual_policy.node:PolicyNode.main"]},
)
