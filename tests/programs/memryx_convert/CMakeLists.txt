add_executable(memryx_convert main.c)
target_link_libraries(memryx_convert PRIVATE accel-memryx-convert m)
