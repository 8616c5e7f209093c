# accel_add_test_plugin(FOLDER NAME SOURCES...) builds tests/plugins/FOLDER/accel-NAME.so, as the
# target test-plugin-FOLDER-NAME. A test puts the folder in ACCEL_PLUGIN_PATH.
function(accel_add_test_plugin folder name)
  set(target test-plugin-${folder}-${name})
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE accel::sdk Threads::Threads)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME accel-${name}
                        LIBRARY_OUTPUT_DIRECTORY ${ACCEL_TEST_DIR}/plugins/${folder})
endfunction()

accel_add_each_subdirectory(.)
