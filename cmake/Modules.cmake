# What a backend's or plugin's CMakeLists.txt uses.

set(ACCEL_MODULE_BUILD_DIR ${PROJECT_BINARY_DIR}/lib/accel)
set(ACCEL_MODULE_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/accel)

# Adds every folder of DIRECTORY that has a CMakeLists.txt, so a new vendor edits no other file.
function(accel_add_each_subdirectory directory)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${directory}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# accel_add_module(NAME SOURCES...) makes the target accel-NAME. It sees only the public headers.
function(accel_add_module name)
  add_library(accel-${name} MODULE ${ARGN})
  target_include_directories(accel-${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(accel-${name} PRIVATE ${CMAKE_DL_LIBS})
  if(NOT ACCEL_SANITIZE)
    target_link_options(accel-${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(accel-${name} PROPERTIES
                        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${ACCEL_MODULE_BUILD_DIR})
  install(TARGETS accel-${name} LIBRARY DESTINATION ${ACCEL_MODULE_INSTALL_DIR})
endfunction()

# accel_find_header(VARIABLE BACKEND HEADER [DIRECTORIES...]) caches the directory that has HEADER,
# or says what the backend will lack.
function(accel_find_header variable backend header)
  find_path(${variable} ${header} PATHS ${ARGN} ${ACCEL_HEADER_DIRS})
  if(NOT ${variable})
    message(STATUS "accel: ${header} was not found, so ${backend} is built with its scan only")
  endif()
endfunction()
