file(GLOB sources CONFIGURE_DEPENDS common/*.c)
add_library(accel-tools STATIC ${sources})
target_include_directories(accel-tools PUBLIC common)
target_link_libraries(accel-tools PUBLIC accel Threads::Threads)

# One search path serves the built tree and the installed one. For a path that changes on install
# CMake leaves room with empty entries, which make the loader search the working directory.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(rpath "$ORIGIN/${bin_to_lib}" "$ORIGIN/../lib")
list(REMOVE_DUPLICATES rpath)

# Each accel-* folder is one program.
file(GLOB tools CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} accel-*)
foreach(tool IN LISTS tools)
  file(GLOB sources CONFIGURE_DEPENDS ${tool}/*.c)
  add_executable(${tool} ${sources})
  target_link_libraries(${tool} PRIVATE accel-tools)
  set_target_properties(${tool} PROPERTIES INSTALL_RPATH "${rpath}" BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${tool})
endforeach()
