find_package(cmocka CONFIG REQUIRED)

# Each test_*.c is a CMocka program, linked with the other files here.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
add_library(accel-unit STATIC ${support})
target_compile_definitions(accel-unit PUBLIC BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(accel-unit PUBLIC accel accel::sdk ${CMOCKA_LIBRARIES} Threads::Threads m)

foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE accel-unit)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 ENVIRONMENT
                       "ACCEL_LOCK_DIR=${ACCEL_TEST_DIR}/locks-${name};VK_DRIVER_FILES=/nonexistent")
endforeach()
if(NOT TARGET accel-unpack)
  set_tests_properties(test_read_image PROPERTIES DISABLED ON)
endif()
