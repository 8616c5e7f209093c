add_library(bench-llama-empty MODULE empty_kernels.c)
target_link_libraries(bench-llama-empty PRIVATE accel::headers)
set_target_properties(bench-llama-empty PROPERTIES PREFIX "" OUTPUT_NAME empty-kernels
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
