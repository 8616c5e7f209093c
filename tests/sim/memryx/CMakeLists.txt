accel_add_simulator(sim-memryx memryx libmemx.so modules.c contexts.c streams.c model.c)
target_link_libraries(sim-memryx PRIVATE m)

add_executable(memx_traps traps.c)
target_link_libraries(memx_traps PRIVATE accel-sim ${CMAKE_DL_LIBS})
