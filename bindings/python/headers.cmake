# For pip: finds the vendors' headers among the build requirements, ahead of any toolkit's.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(OUTPUT_VARIABLE search_path
                COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')")
foreach(directory IN LISTS search_path)
  file(GLOB found ${directory}/nvidia/*/include)
  list(APPEND CMAKE_INCLUDE_PATH ${found})
endforeach()
