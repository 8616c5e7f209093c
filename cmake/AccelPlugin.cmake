# accel_add_plugin(NAME SOURCES...) makes the target accel-NAME, whose file is accel-NAME.so. It sees
# accel's headers, exports only its entry point, and does not link to the library.
function(accel_add_plugin name)
  add_library(accel-${name} MODULE ${ARGN})
  target_link_libraries(accel-${name} PRIVATE accel::headers ${CMAKE_DL_LIBS})
  set_target_properties(accel-${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                        CXX_VISIBILITY_PRESET hidden)
endfunction()
