# Drivers for the real Level Zero loader. The two differ only in the profile that they read.
if(NOT ACCEL_LEVEL_ZERO_INCLUDE_DIR)
  return()
endif()

foreach(kind gpu npu)
  accel_add_simulator(sim-ze-${kind} level_zero libze_sim_${kind}.so.1
                      context.c core.c events.c imports.c lists.c machine.c modules.c sysman.c
                      tables.c)
  target_include_directories(sim-ze-${kind} SYSTEM PRIVATE ${ACCEL_LEVEL_ZERO_INCLUDE_DIR})
  target_compile_definitions(sim-ze-${kind} PRIVATE PROFILE="ze_${kind}")
endforeach()
