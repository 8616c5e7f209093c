add_executable(images images.c)
target_link_libraries(images PRIVATE accel)
