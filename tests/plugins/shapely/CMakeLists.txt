foreach(name shapely rival)
  accel_add_test_plugin(shapely ${name} shapely.c)
  target_compile_definitions(test-plugin-shapely-${name} PRIVATE NAME="${name}")
endforeach()
