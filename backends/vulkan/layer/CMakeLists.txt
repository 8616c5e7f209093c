# The loader finds vulkan/implicit_layer.d under the modules' folder, once a hand-over has put that
# in XDG_DATA_DIRS. Nothing is installed where it looks by itself.
set(folder ${ACCEL_MODULE_BUILD_DIR}/vulkan)
add_library(VkLayer_accel_hand_over MODULE filter.c layer.c mask.c)
add_dependencies(accel-vulkan VkLayer_accel_hand_over)
target_include_directories(VkLayer_accel_hand_over SYSTEM PRIVATE ${ACCEL_VULKAN_INCLUDE_DIR})
target_link_libraries(VkLayer_accel_hand_over PRIVATE Threads::Threads)
set_target_properties(VkLayer_accel_hand_over PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
configure_file(manifest.json ${folder}/implicit_layer.d/accel_hand_over.json COPYONLY)

install(TARGETS VkLayer_accel_hand_over LIBRARY DESTINATION ${ACCEL_MODULE_INSTALL_DIR}/vulkan)
install(DIRECTORY ${folder}/implicit_layer.d DESTINATION ${ACCEL_MODULE_INSTALL_DIR}/vulkan)
