# add_acme(FOLDER NAME PREFIX PCI_VENDOR [DEFINITIONS...]) builds acme.c as the plugin NAME.
function(add_acme folder name prefix vendor)
  accel_add_test_plugin(${folder} ${name} acme.c)
  target_compile_definitions(test-plugin-${folder}-${name} PRIVATE
                             PLUGIN_NAME="${name}" PREFIX="${prefix}" PCI_VENDOR=${vendor} ${ARGN})
endfunction()

add_acme(acme acme ACME 0xac3e)
add_acme(acme bolt BOLT 0xb017)
add_acme(override hip ACME 0xac3e)

foreach(variant future older newer declines nameless blind)
  accel_add_test_plugin(versions ${variant} versions.c)
  target_compile_definitions(test-plugin-versions-${variant} PRIVATE VARIANT="${variant}")
endforeach()
accel_add_test_plugin(versions stranger versions.c)
target_compile_definitions(test-plugin-versions-stranger PRIVATE
                           VARIANT="stranger" accel_plugin_entry=some_other_function)
