add_executable(test_llama_match main.c ${PROJECT_SOURCE_DIR}/examples/llama/match.c)
target_include_directories(test_llama_match PRIVATE ${PROJECT_SOURCE_DIR}/examples/llama ../../unit)
target_link_libraries(test_llama_match PRIVATE accel-unit)
add_test(NAME test_llama_match COMMAND test_llama_match)
