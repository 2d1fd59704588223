cmake_minimum_required(VERSION 3.20)
project(uav_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES geometry_msgs nav_msgs std_msgs)

# Parsing the C++ headers takes most of the build, and one unit parses them once.
option(UAV_UNITY_BUILD "Compile each type support as one unit" OFF)
if(UAV_UNITY_BUILD)
  foreach(part c cpp fastrtps_c fastrtps_cpp introspection_c introspection_cpp)
    set(target ${PROJECT_NAME}__rosidl_typesupport_${part})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${target} PRIVATE -Wno-redundant-decls)
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
