# With clang's fuzzer-no-link among the sanitizers this is a fuzzer; else it replays files.
add_executable(accel-fuzz fuzz.c binaries.c machine.c)
target_include_directories(accel-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/core ${PROJECT_SOURCE_DIR})
target_compile_definitions(accel-fuzz PRIVATE MODULE_DIR="${ACCEL_MODULE_BUILD_DIR}")
target_link_libraries(accel-fuzz PRIVATE accel-static accel::sdk)
if(ACCEL_SANITIZE MATCHES "fuzzer-no-link")
  target_link_options(accel-fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(accel-fuzz PRIVATE replay.c)
endif()

# No call reaches the loaders of images without a driver, so their code is linked in.
foreach(backend cuda hip level_zero)
  string(TOUPPER ACCEL_${backend}_INCLUDE_DIR headers)
  if(${headers})
    target_sources(accel-fuzz PRIVATE load_${backend}.c
                   "$<FILTER:$<TARGET_OBJECTS:accel-${backend}>,EXCLUDE,/plugin.c.o$>")
    target_include_directories(accel-fuzz SYSTEM PRIVATE ${${headers}})
    target_compile_definitions(accel-fuzz PRIVATE WITH_${backend} __HIP_PLATFORM_AMD__)
  endif()
endforeach()
