add_executable(memryx_twice main.c)
target_link_libraries(memryx_twice PRIVATE accel ${CMAKE_DL_LIBS})
