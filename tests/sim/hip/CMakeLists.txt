if(NOT ACCEL_HIP_INCLUDE_DIR)
  return()
endif()

foreach(major 6 7)
  accel_add_simulator(sim-hip${major} hip${major} libamdhip64.so.${major}
                      device.c graphs.c masks.c memory.c modules.c properties.c runtime.c
                      streams.c)
  target_include_directories(sim-hip${major} SYSTEM PRIVATE ${ACCEL_HIP_INCLUDE_DIR})
  target_compile_definitions(sim-hip${major} PRIVATE __HIP_PLATFORM_AMD__ SIM_HIP_MAJOR=${major})
endforeach()

# HIP 7 has its compiler in a library of its own.
target_sources(sim-hip6 PRIVATE hiprtc.c)
accel_add_simulator(sim-hiprtc7 hip7 libhiprtc.so.7 hiprtc.c)
foreach(target sim-hip6 sim-hiprtc7)
  target_compile_definitions(${target} PRIVATE PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/prelude.hip")
endforeach()
