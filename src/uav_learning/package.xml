<?xml version="1.0"?>
<package format="3">
  <name>uav_learning</name>
  <version>0.1.0</version>
  <description>What both papers' learners share.</description>
  <maintainer email="maintainers@example.org">The uav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_core</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <!-- llvmlite comes with numba. -->
  <!-- From pip, since rosdep has no key: safetensors. -->
  <!-- Only for training: torch, tensorboard and threadpoolctl. -->
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-pytorch-pip</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
