<?xml version="1.0"?>
<package format="3">
  <name>uav_planner</name>
  <version>0.1.0</version>
  <description>Grid A* and smoothing, with the planner node.</description>
  <maintainer email="maintainers@example.org">The uav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_core</exec_depend>
  <exec_depend>uav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <!-- From pip, since rosdep has no key: dijkstra3d, for the tests. -->
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-shapely</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
