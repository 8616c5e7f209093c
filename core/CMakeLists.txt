add_library(accel-core OBJECT
  context.c device.c inventory.c join.c loader.c registry.c topology.c
  base/arena.c base/error.c base/names.c base/record.c base/text.c
  os/child.c os/dynamic.c os/root_read.c os/root_write.c os/system.c
  probe/journal.c probe/probe.c
  scan/checks.c scan/entry.c scan/faults.c scan/fields.c scan/files.c scan/host.c
  scan/libraries.c scan/loader_cache.c scan/pci.c scan/pci_names.c scan/usb.c scan/variables.c
  select/choose.c select/explain.c select/match.c select/parse.c select/selection.c select/sets.c
  select/words.c
  snapshot/manifest.c snapshot/recorder.c)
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
