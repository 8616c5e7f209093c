if(NOT ACCEL_HIP_INCLUDE_DIR)
  return()
endif()

add_executable(hip-user main.c faults.c sharing.c stalls.c)
target_include_directories(hip-user SYSTEM PRIVATE ${ACCEL_HIP_INCLUDE_DIR})
target_compile_definitions(hip-user PRIVATE __HIP_PLATFORM_AMD__)
target_link_libraries(hip-user PRIVATE accel ${CMAKE_DL_LIBS})
