add_executable(injector main.c calls.c forker.c stories.c)
target_link_libraries(injector PRIVATE accel accel-sim ${CMAKE_DL_LIBS})
