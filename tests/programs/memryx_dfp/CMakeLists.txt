set(plugin ${PROJECT_SOURCE_DIR}/plugins/memryx)
add_executable(memryx_dfp main.c ${plugin}/dfp.c ${plugin}/mxpack.c ${plugin}/program.c
               ${plugin}/shape.c)
target_include_directories(memryx_dfp PRIVATE ${plugin})
target_link_libraries(memryx_dfp PRIVATE accel::sdk)
