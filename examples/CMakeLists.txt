set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

include(Kernels.cmake)

# Each file here is one program. An example that needs more has a folder of its own.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE accel Threads::Threads)
  set_target_properties(example-${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
accel_add_each_subdirectory(.)
