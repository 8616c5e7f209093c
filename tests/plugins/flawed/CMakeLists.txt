set(cpu ${PROJECT_SOURCE_DIR}/backends/cpu/compute)
set(image ${PROJECT_BINARY_DIR}/backends/cpu/test-kernels.so)
accel_add_test_plugin(flawed flawed
  flawed.c ${cpu}/device.c ${cpu}/module.c ${cpu}/pool.c ${cpu}/queue.c)
target_include_directories(test-plugin-flawed-flawed PRIVATE ${cpu})
add_dependencies(test-plugin-flawed-flawed accel-cpu-test-kernels)
set_source_files_properties(${cpu}/module.c PROPERTIES
  COMPILE_DEFINITIONS TEST_IMAGE_PATH="${image}" OBJECT_DEPENDS ${image})
