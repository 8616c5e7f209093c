file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/probe/helper.c)
add_library(accel-core OBJECT ${sources})
target_include_directories(accel-core PRIVATE . ${PROJECT_SOURCE_DIR}/include)
set_source_files_properties(context/context.c PROPERTIES
  COMPILE_DEFINITIONS AX_MODULE_DIR="${CMAKE_INSTALL_FULL_LIBDIR}/accel")

add_library(accel-headers INTERFACE)
add_library(accel::headers ALIAS accel-headers)
target_include_directories(accel-headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(accel-headers PROPERTIES EXPORT_NAME headers)

# What the library loads and starts at run time.
add_custom_target(accel-modules)
add_dependencies(accel-modules accel-probe)

set(objects $<TARGET_OBJECTS:accel-core> $<TARGET_OBJECTS:accel-builtin>)
add_library(accel SHARED ${objects})
add_library(accel-static STATIC ${objects})
add_library(accel::accel ALIAS accel)
add_library(accel::static ALIAS accel-static)
foreach(library accel accel-static)
  add_dependencies(${library} accel-modules)
  target_link_libraries(${library} INTERFACE accel-headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libaccel.map)
set_target_properties(accel PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script})
# nodelete: the fork handlers and modules' copies of the host table point into the library.
target_link_options(accel PRIVATE LINKER:--version-script=${version_script} LINKER:-z,nodelete)
set_target_properties(accel-static PROPERTIES OUTPUT_NAME accel EXPORT_NAME static)

# The helper is linked statically: it starts sooner, and works for a static program too.
add_executable(accel-probe probe/helper.c ${objects})
target_include_directories(accel-probe PRIVATE .)
target_link_libraries(accel-probe PRIVATE accel-headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(accel-probe PRIVATE LINKER:--gc-sections)
set_target_properties(accel-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ACCEL_MODULE_BUILD_DIR})

install(TARGETS accel accel-static accel-headers EXPORT accel-targets)
install(TARGETS accel-probe RUNTIME DESTINATION ${ACCEL_MODULE_INSTALL_DIR})
