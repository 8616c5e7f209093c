if(NOT ACCEL_NVCC)
  return()
endif()

# The compiler is not ours, and may be broken or refuse this gcc, so its failure does not stop the
# build. The program also holds PTX, which the driver compiles for any later card.
add_custom_command(OUTPUT tried DEPENDS interop.cu VERBATIM
  COMMAND ${ACCEL_NVCC} -arch=sm_75 -I${PROJECT_SOURCE_DIR}/include
          ${CMAKE_CURRENT_SOURCE_DIR}/interop.cu -L$<TARGET_FILE_DIR:accel> -laccel
          -Xlinker -rpath=$<TARGET_FILE_DIR:accel> -Xlinker --allow-shlib-undefined
          -o ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cuda_interop
          || ${CMAKE_COMMAND} -E echo "accel: nvcc could not build the cuda_interop example"
  COMMAND ${CMAKE_COMMAND} -E touch tried)
add_custom_target(example-cuda-interop ALL DEPENDS tried)
add_dependencies(example-cuda-interop accel)
