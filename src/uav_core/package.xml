<?xml version="1.0"?>
<package format="3">
  <name>uav_core</name>
  <version>0.1.0</version>
  <description>Cities, scenarios, settings, the motion model and the bag format.</description>
  <maintainer email="maintainers@example.org">The uav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>python3-geopandas</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-openpyxl</exec_depend>
  <exec_depend>python3-orjson</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pyosmium</exec_depend>
  <exec_depend>python3-pyproj</exec_depend>
  <exec_depend>python3-rasterio</exec_depend>
  <exec_depend>python3-requests</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>python3-zstandard</exec_depend>
  <!-- From pip, since rosdep has no key: astral, mcap, pyarrow, pyogrio, safetensors and webencodings. -->
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-hypothesis</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
