if(NOT ACCEL_HIP_INCLUDE_DIR)
  return()
endif()

foreach(major 5 6 7)
  accel_add_simulator(sim-hip${major} hip${major} libamdhip64.so.${major}
                      device.c masks.c properties.c runtime.c)
  target_include_directories(sim-hip${major} SYSTEM PRIVATE ${ACCEL_HIP_INCLUDE_DIR})
  target_compile_definitions(sim-hip${major} PRIVATE __HIP_PLATFORM_AMD__ SIM_HIP_MAJOR=${major})
endforeach()
