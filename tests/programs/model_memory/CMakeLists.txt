find_package(cmocka CONFIG REQUIRED)
add_executable(test_model_memory main.c)
target_compile_definitions(test_model_memory PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_model_memory PRIVATE accel-static ${CMOCKA_LIBRARIES})
target_link_options(test_model_memory PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
add_test(NAME test_model_memory COMMAND test_model_memory)
