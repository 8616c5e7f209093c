add_executable(list-replay replay.c)
target_link_libraries(list-replay PRIVATE accel ${CMAKE_DL_LIBS})
