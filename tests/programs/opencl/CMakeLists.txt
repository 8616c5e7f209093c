add_executable(opencl_steps steps.c)
target_link_libraries(opencl_steps PRIVATE accel)

add_library(other-test-image MODULE other_test_image.c)
target_link_libraries(other-test-image PRIVATE accel)
set_target_properties(other-test-image PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ACCEL_TEST_DIR})

find_library(ACCEL_OPENCL_LOADER NAMES OpenCL libOpenCL.so.1)
find_package(cmocka CONFIG REQUIRED)
if(ACCEL_OPENCL_INCLUDE_DIR AND ACCEL_OPENCL_LOADER)
  add_executable(opencl_cases fixture.c interop.c work.c)
  target_include_directories(opencl_cases SYSTEM PRIVATE ${ACCEL_OPENCL_INCLUDE_DIR})
  target_link_libraries(opencl_cases PRIVATE accel ${ACCEL_OPENCL_LOADER} ${CMOCKA_LIBRARIES}
                        Threads::Threads)
endif()
