# This backend is linked into libaccel, under the entry point that the loader expects for that.
add_library(accel-builtin OBJECT device.c plugin.c scan.c)
target_include_directories(accel-builtin PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(accel-builtin PRIVATE accel_plugin_entry=ax_builtin_plugin_entry)
