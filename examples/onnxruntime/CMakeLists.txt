# Add ONNX Runtime's prefix (1.22 or later) to CMAKE_PREFIX_PATH.
find_path(ACCEL_ORT_INCLUDE_DIR onnxruntime_c_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_library(ACCEL_ORT_LIBRARY onnxruntime)
if(ACCEL_ORT_INCLUDE_DIR AND ACCEL_ORT_LIBRARY)
  file(STRINGS ${ACCEL_ORT_INCLUDE_DIR}/onnxruntime_c_api.h is_recent REGEX GetEpDevices)
endif()
if(is_recent)
  add_executable(example-onnxruntime main.c provider.c)
  target_include_directories(example-onnxruntime SYSTEM PRIVATE ${ACCEL_ORT_INCLUDE_DIR})
  target_link_libraries(example-onnxruntime PRIVATE accel::accel ${ACCEL_ORT_LIBRARY})
  set_target_properties(example-onnxruntime PROPERTIES OUTPUT_NAME onnxruntime)
endif()
