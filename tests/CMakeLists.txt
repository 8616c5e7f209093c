set(ACCEL_TEST_DIR ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${ACCEL_TEST_DIR})

# accel_add_simulator(TARGET FOLDER FILE SOURCES...) builds tests/sim/FOLDER/FILE, with FILE as its
# soname, to stand in for a vendor's library.
function(accel_add_simulator target folder file)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
                        C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${ACCEL_TEST_DIR}/sim/${folder})
  target_link_options(${target} PRIVATE LINKER:-soname,${file} LINKER:-Bsymbolic)
  target_link_libraries(${target} PRIVATE accel-sim)
endfunction()

add_library(accel-sim STATIC
  sim/sim.c sim/device_kernels.c sim/device_memory.c sim/device_streams.c)
target_include_directories(accel-sim PUBLIC sim)
target_link_libraries(accel-sim PUBLIC Threads::Threads)
accel_add_each_subdirectory(sim)

add_subdirectory(plugins)
add_subdirectory(unit)
accel_add_each_subdirectory(programs)

# The first release's plugin must still compile against today's headers.
add_library(first-plugin OBJECT abi/first_plugin.c)
target_include_directories(first-plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
