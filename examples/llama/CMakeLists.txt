# ggml's structs change between releases, so this is compiled against the llama.cpp that you have:
# add its prefix to CMAKE_PREFIX_PATH.
find_path(ACCEL_LLAMA_INCLUDE_DIR llama.h)
find_library(ACCEL_LLAMA_LIBRARY llama)
if(ACCEL_LLAMA_INCLUDE_DIR AND ACCEL_LLAMA_LIBRARY)
  get_filename_component(libraries ${ACCEL_LLAMA_LIBRARY} DIRECTORY)
  add_executable(example-llama generate.c main.c match.c)
  target_include_directories(example-llama SYSTEM PRIVATE ${ACCEL_LLAMA_INCLUDE_DIR})
  target_link_directories(example-llama PRIVATE ${libraries})
  target_link_libraries(example-llama PRIVATE accel::accel llama ggml ggml-base)
  set_target_properties(example-llama PROPERTIES OUTPUT_NAME llama)
endif()
