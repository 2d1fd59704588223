<?xml version="1.0"?>
<package format="3">
  <name>uav_sim</name>
  <version>0.1.0</version>
  <description>The world, monitor and recorder, both engines, suites, reports and the uav command.</description>
  <maintainer email="maintainers@example.org">The uav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_core</exec_depend>
  <exec_depend>uav_msgs</exec_depend>
  <exec_depend>uav_planner</exec_depend>
  <exec_depend>uav_tracker</exec_depend>
  <exec_depend>uav_residual_policy</exec_depend>
  <exec_depend>uav_learning</exec_depend>
  <exec_depend>uav_marl</exec_depend>
  <exec_depend>uav_shield</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-orjson</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-shapely</exec_depend>
  <exec_depend>python3-tabulate</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- From pip, since rosdep has no key: mcap and pyarrow. -->
  <!-- Optional: tf2_msgs and rviz2; gymnasium and pettingzoo for the environments. -->
  <!-- Optional, for a cluster: dask, distributed and cloudpickle. -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
