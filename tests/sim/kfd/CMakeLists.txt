find_path(ACCEL_LIBDRM_INCLUDE_DIR amdgpu.h PATH_SUFFIXES libdrm)
find_path(ACCEL_HSA_INCLUDE_DIR hsa/hsa.h HINTS ${ACCEL_HIP_INCLUDE_DIR})
if(NOT ACCEL_HIP_INCLUDE_DIR OR NOT ACCEL_LIBDRM_INCLUDE_DIR OR NOT ACCEL_HSA_INCLUDE_DIR)
  return()
endif()

# linux/kfd_ioctl.h includes drm/drm.h, which distributions install as libdrm/drm.h.
file(CREATE_LINK ${ACCEL_LIBDRM_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/drm SYMBOLIC)

accel_add_simulator(sim-kfd kfd libfake-kfd.so
                    aql.c blits.c drm.c kernels.c kfd.c memory.c rings.c sdma.c)
target_link_libraries(sim-kfd PRIVATE accel::headers ${CMAKE_DL_LIBS})
# hsa.h knows the byte order only of x86, where it defines this in the same way.
target_compile_definitions(sim-kfd PRIVATE LITTLEENDIAN_CPU=)
target_include_directories(sim-kfd SYSTEM PRIVATE
                           ${ACCEL_HSA_INCLUDE_DIR} ${ACCEL_LIBDRM_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})

add_executable(hip-list hip_list.c)
target_link_libraries(hip-list PRIVATE ${CMAKE_DL_LIBS})
