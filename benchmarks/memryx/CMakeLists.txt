add_executable(memryx-convert convert.c)
target_link_libraries(memryx-convert PRIVATE accel-memryx-convert)
