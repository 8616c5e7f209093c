# accel_add_plugin(NAME SOURCES...) makes the target accel-NAME, whose file is accel-NAME.so. It has
# accel's headers and the plugin kit, exports only its entry point, and does not link to libaccel.
function(accel_add_plugin name)
  add_library(accel-${name} MODULE ${ARGN})
  target_link_libraries(accel-${name} PRIVATE accel::sdk)
  set_target_properties(accel-${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                        CXX_VISIBILITY_PRESET hidden)
endfunction()
