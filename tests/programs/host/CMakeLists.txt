add_executable(host main.c)
target_link_libraries(host PRIVATE accel ${CMAKE_DL_LIBS})
# The loader gives a privileged program no library from beside it.
add_executable(host-static main.c)
target_compile_definitions(host-static PRIVATE MODULE_DIR="${ACCEL_MODULE_BUILD_DIR}")
target_link_libraries(host-static PRIVATE accel-static)
