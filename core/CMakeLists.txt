file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/probe/helper.c)
add_library(accel-core OBJECT ${sources})
target_include_directories(accel-core PRIVATE . ${PROJECT_SOURCE_DIR}/include)
set_source_files_properties(context.c PROPERTIES
  COMPILE_DEFINITIONS AX_MODULE_DIR="${CMAKE_INSTALL_FULL_LIBDIR}/accel")

set(objects $<TARGET_OBJECTS:accel-core> $<TARGET_OBJECTS:accel-builtin>)
add_library(accel SHARED ${objects})
add_library(accel-static STATIC ${objects})
add_library(accel::accel ALIAS accel)
add_library(accel::static ALIAS accel-static)
foreach(library accel accel-static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libaccel.map)
set_target_properties(accel PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script})
# nodelete: the fork handlers and modules' copies of the host table point into the library.
target_link_options(accel PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)
set_target_properties(accel-static PROPERTIES OUTPUT_NAME accel)

# The helper is linked statically: it starts sooner, and works for a static program too.
add_executable(accel-probe probe/helper.c)
target_include_directories(accel-probe PRIVATE .)
target_link_libraries(accel-probe PRIVATE accel-static)
set_target_properties(accel-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ACCEL_MODULE_BUILD_DIR})

install(TARGETS accel accel-static)
install(TARGETS accel-probe RUNTIME DESTINATION ${ACCEL_MODULE_INSTALL_DIR})
