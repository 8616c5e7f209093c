find_path(ACCEL_LIBDRM_INCLUDE_DIR amdgpu.h PATH_SUFFIXES libdrm)
if(NOT ACCEL_HIP_INCLUDE_DIR OR NOT ACCEL_LIBDRM_INCLUDE_DIR)
  return()
endif()

# linux/kfd_ioctl.h includes drm/drm.h, which distributions install as libdrm/drm.h.
file(CREATE_LINK ${ACCEL_LIBDRM_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/drm SYMBOLIC)

accel_add_simulator(sim-kfd kfd libfake-kfd.so kfd.c)
target_include_directories(sim-kfd SYSTEM PRIVATE
                           ${ACCEL_LIBDRM_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})

add_executable(hip-list hip_list.c)
target_link_libraries(hip-list PRIVATE ${CMAKE_DL_LIBS})
