add_library(accel-tools STATIC common/json.c common/table.c common/tool.c)
target_include_directories(accel-tools PUBLIC common)
target_link_libraries(accel-tools PUBLIC accel)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

function(accel_add_tool name)
  list(TRANSFORM ARGN PREPEND ${name}/)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE accel-tools)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS ${name})
endfunction()

accel_add_tool(accel-ls backends.c cells.c devices.c json.c main.c options.c telemetry.c topology.c)
