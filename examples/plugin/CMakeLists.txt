# Copy this folder anywhere, and: cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(accel-skeleton LANGUAGES C)

if(NOT COMMAND accel_add_plugin)
  find_package(accel REQUIRED)
endif()

accel_add_plugin(skeleton plugin.c)

if(accel_PLUGIN_DIR)
  install(TARGETS accel-skeleton LIBRARY DESTINATION ${accel_PLUGIN_DIR})
endif()
