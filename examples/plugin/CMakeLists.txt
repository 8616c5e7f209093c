# Copy this folder anywhere, and: cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(accel-skeleton LANGUAGES C)

if(NOT COMMAND accel_add_plugin)
  find_package(accel REQUIRED)
endif()

accel_add_plugin(skeleton plugin.c scan.c probe.c model.c)

# The imaginary vendor's library. The plugin loads it at run time, and never links it.
add_library(skeleton-runtime SHARED vendor/runtime.c)
set_target_properties(skeleton-runtime PROPERTIES OUTPUT_NAME skeleton SOVERSION 1
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/vendor)

if(accel_PLUGIN_DIR)
  install(TARGETS accel-skeleton LIBRARY DESTINATION ${accel_PLUGIN_DIR})
endif()
