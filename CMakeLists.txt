cmake_minimum_required(VERSION 3.18)

file(STRINGS include/accel/base.h version_lines REGEX "^#define ACCEL_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(accel VERSION ${version} LANGUAGES C
        DESCRIPTION "Find, choose and open every accelerator in a Linux machine")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(ACCEL_BUILD_TESTS "Build the tests, simulators and benchmarks" OFF)
option(ACCEL_BUILD_BENCHMARKS "Build the benchmarks alone, which needs no CMocka" OFF)
option(ACCEL_BUILD_EXAMPLES "Build the examples" ${is_top_level})
option(ACCEL_WERROR "Treat warnings as errors" OFF)
set(ACCEL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(ACCEL_HEADER_DIRS "${PROJECT_SOURCE_DIR}/.deps/include" CACHE STRING
    "More directories to search for the vendors' headers")

if(is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/AccelPlugin.cmake)
include(cmake/Modules.cmake)

add_subdirectory(core)
accel_add_each_subdirectory(backends)
accel_add_each_subdirectory(plugins)
add_subdirectory(unpack)
add_subdirectory(tools)
add_subdirectory(packaging)
if(ACCEL_BUILD_EXAMPLES OR ACCEL_BUILD_TESTS)
  add_subdirectory(examples examples.build) # build/examples is for the programs alone
endif()
if(ACCEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(ACCEL_BUILD_BENCHMARKS OR ACCEL_BUILD_TESTS)
  add_subdirectory(benchmarks)
endif()
