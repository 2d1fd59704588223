<?xml version="1.0"?>
<package format="3">
  <name>uav_marl</name>
  <version>0.1.0</version>
  <description>APF-MADDPG and its baselines: scheduled flights with no planned path.</description>
  <maintainer email="maintainers@example.org">The uav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_core</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>uav_learning</exec_depend>
  <!-- Only for training: torch. -->
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-pytorch-pip</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
