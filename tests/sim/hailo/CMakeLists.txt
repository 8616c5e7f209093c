# 4.19 is the last release with the shorter hailo_vstream_info_t.
foreach(release 4.19 4.23 5.2)
  string(REPLACE "." ";" parts ${release})
  list(GET parts 0 major)
  list(GET parts 1 minor)
  accel_add_simulator(sim-hailo${release} hailo${release} libhailort.so.${release}.0
                      device.c hef.c streams.c)
  target_compile_definitions(sim-hailo${release} PRIVATE SIM_MAJOR=${major} SIM_MINOR=${minor})
  target_compile_options(sim-hailo${release} PRIVATE -Wno-missing-prototypes)
endforeach()
