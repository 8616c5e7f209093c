# The test kernels are a shared object that the backend carries as bytes, so it is kept small.
set(image ${CMAKE_CURRENT_BINARY_DIR}/test-kernels.so)
add_library(accel-cpu-test-kernels MODULE compute/test_kernels.c)
target_include_directories(accel-cpu-test-kernels PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(accel-cpu-test-kernels PROPERTIES
  PREFIX "" OUTPUT_NAME test-kernels LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>
  COMPILE_OPTIONS "" LINK_OPTIONS "-s;LINKER:-z,noseparate-code,-z,norelro")

# This backend is linked into libaccel, under the entry point that the loader expects for that.
add_library(accel-builtin OBJECT plugin.c scan.c
            compute/device.c compute/module.c compute/pool.c compute/queue.c)
target_link_libraries(accel-builtin PRIVATE accel::headers)
target_compile_definitions(accel-builtin PRIVATE accel_plugin_entry=ax_builtin_plugin_entry)
add_dependencies(accel-builtin accel-cpu-test-kernels)
set_source_files_properties(compute/module.c PROPERTIES
  COMPILE_DEFINITIONS TEST_IMAGE_PATH="${image}" OBJECT_DEPENDS ${image})
