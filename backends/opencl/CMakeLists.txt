accel_find_header(ACCEL_OPENCL_INCLUDE_DIR opencl CL/cl_ext.h)

accel_add_module(opencl plugin.c scan.c)
if(ACCEL_OPENCL_INCLUDE_DIR)
  target_sources(accel-opencl PRIVATE library.c devices.c identity.c probe.c)
  target_include_directories(accel-opencl SYSTEM PRIVATE ${ACCEL_OPENCL_INCLUDE_DIR})
  target_compile_definitions(accel-opencl PRIVATE HAVE_OPENCL_HEADERS)
endif()
