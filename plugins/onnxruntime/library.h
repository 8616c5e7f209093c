/* The part of ONNX Runtime's C API that this plugin uses. OrtApi is a table of functions that only
 * ever grows at its end, so each is found by its position, and the plugin builds with no header.
 * A test checks the lists against onnxruntime_c_api.h. */
#ifndef ONNXRUNTIME_LIBRARY_H
#define ONNXRUNTIME_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
/* Those of release 1.4 and later. */
#define ORT_FUNCTIONS(X)                                                                           \
    X(1, OrtErrorCode, GetErrorCode, (const OrtStatus *))                                          \
    X(2, const char *, GetErrorMessage, (const OrtStatus *))                                       \
    X(3, OrtStatus *, CreateEnv, (OrtLoggingLevel, const char *, OrtEnv **))                       \
    X(6, OrtStatus *, DisableTelemetryEvents, (const OrtEnv *))                                    \
    X(7, OrtStatus *, CreateSession,                                                               \
      (const OrtEnv *, const char *, const OrtSessionOptions *, OrtSession **))                    \
    X(8, OrtStatus *, CreateSessionFromArray,                                                      \
      (const OrtEnv *, const void *, size_t, const OrtSessionOptions *, OrtSession **))            \
    X(9, OrtStatus *, Run,                                                                         \
      (OrtSession *, const OrtRunOptions *, const char *const *, const OrtValue *const *, size_t,  \
       const char *const *, size_t, OrtValue **))                                                  \
    X(10, OrtStatus *, CreateSessionOptions, (OrtSessionOptions **))                               \
    X(24, OrtStatus *, SetIntraOpNumThreads, (OrtSessionOptions *, int))                           \
    X(30, OrtStatus *, SessionGetInputCount, (const OrtSession *, size_t *))                       \
    X(31, OrtStatus *, SessionGetOutputCount, (const OrtSession *, size_t *))                      \
    X(33, OrtStatus *, SessionGetInputTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **))      \
    X(34, OrtStatus *, SessionGetOutputTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **))     \
    X(36, OrtStatus *, SessionGetInputName, (const OrtSession *, size_t, OrtAllocator *, char **)) \
    X(37, OrtStatus *, SessionGetOutputName,                                                       \
      (const OrtSession *, size_t, OrtAllocator *, char **))                                       \
    X(39, OrtStatus *, CreateRunOptions, (OrtRunOptions **))                                       \
    X(49, OrtStatus *, CreateTensorWithDataAsOrtValue,                                             \
      (const OrtMemoryInfo *, void *, size_t, const int64_t *, size_t, ONNXTensorElementDataType,  \
       OrtValue **))                                                                               \
    X(51, OrtStatus *, GetTensorMutableData, (OrtValue *, void **))                                \
    X(55, OrtStatus *, CastTypeInfoToTensorInfo,                                                   \
      (const OrtTypeInfo *, const OrtTensorTypeAndShapeInfo **))                                   \
    X(60, OrtStatus *, GetTensorElementType,                                                       \
      (const OrtTensorTypeAndShapeInfo *, ONNXTensorElementDataType *))                            \
    X(61, OrtStatus *, GetDimensionsCount, (const OrtTensorTypeAndShapeInfo *, size_t *))          \
    X(62, OrtStatus *, GetDimensions, (const OrtTensorTypeAndShapeInfo *, int64_t *, size_t))      \
    X(63, OrtStatus *, GetSymbolicDimensions,                                                      \
      (const OrtTensorTypeAndShapeInfo *, const char **, size_t))                                  \
    X(65, OrtStatus *, GetTensorTypeAndShape, (const OrtValue *, OrtTensorTypeAndShapeInfo **))    \
    X(69, OrtStatus *, CreateCpuMemoryInfo,                                                        \
      (OrtAllocatorType, OrtMemType, OrtMemoryInfo **))                                            \
    X(76, OrtStatus *, AllocatorFree, (OrtAllocator *, void *))                                    \
    X(78, OrtStatus *, GetAllocatorWithDefaultOptions, (OrtAllocator **))                          \
    X(93, void, ReleaseStatus, (OrtStatus *))                                                      \
    X(95, void, ReleaseSession, (OrtSession *))                                                    \
    X(96, void, ReleaseValue, (OrtValue *))                                                        \
    X(98, void, ReleaseTypeInfo, (OrtTypeInfo *))                                                  \
    X(99, void, ReleaseTensorTypeAndShapeInfo, (OrtTensorTypeAndShapeInfo *))                      \
    X(100, void, ReleaseSessionOptions, (OrtSessionOptions *))                                     \
    X(124, OrtStatus *, AddFreeDimensionOverrideByName,                                            \
      (OrtSessionOptions *, const char *, int64_t))

/* Those that are used only with release 1.24 and later. */
#define ORT_RECENT_FUNCTIONS(X)                                                                    \
    X(130, OrtStatus *, AddSessionConfigEntry, (OrtSessionOptions *, const char *, const char *))  \
    X(170, OrtStatus *, SessionOptionsAppendExecutionProvider_TensorRT_V2,                         \
      (OrtSessionOptions *, const OrtTensorRTProviderOptionsV2 *))                                 \
    X(171, OrtStatus *, CreateTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 **))          \
    X(172, OrtStatus *, UpdateTensorRTProviderOptions,                                             \
      (OrtTensorRTProviderOptionsV2 *, const char *const *, const char *const *, size_t))          \
    X(174, void, ReleaseTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 *))                 \
    X(204, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2,                             \
      (OrtSessionOptions *, const OrtCUDAProviderOptionsV2 *))                                     \
    X(205, OrtStatus *, CreateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 **))                  \
    X(206, OrtStatus *, UpdateCUDAProviderOptions,                                                 \
      (OrtCUDAProviderOptionsV2 *, const char *const *, const char *const *, size_t))              \
    X(208, void, ReleaseCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *))                         \
    X(216, OrtStatus *, SessionOptionsAppendExecutionProvider,                                     \
      (OrtSessionOptions *, const char *, const char *const *, const char *const *, size_t))       \
    X(301, OrtStatus *, RegisterExecutionProviderLibrary, (OrtEnv *, const char *, const char *))  \
    X(303, OrtStatus *, GetEpDevices, (const OrtEnv *, const OrtEpDevice *const **, size_t *))     \
    X(304, OrtStatus *, SessionOptionsAppendExecutionProvider_V2,                                  \
      (OrtSessionOptions *, OrtEnv *, const OrtEpDevice *const *, size_t, const char *const *,     \
       const char *const *, size_t))                                                               \
    X(307, OrtHardwareDeviceType, HardwareDevice_Type, (const OrtHardwareDevice *))                \
    X(312, const char *, EpDevice_EpName, (const OrtEpDevice *))                                   \
    X(316, const OrtHardwareDevice *, EpDevice_Device, (const OrtEpDevice *))                      \
    X(390, bool, TensorTypeAndShape_HasShape, (const OrtTensorTypeAndShapeInfo *))                 \
    X(407, OrtStatus *, Session_GetEpGraphAssignmentInfo,                                          \
      (const OrtSession *, const OrtEpAssignedSubgraph *const **, size_t *))                       \
    X(408, OrtStatus *, EpAssignedSubgraph_GetEpName,                                              \
      (const OrtEpAssignedSubgraph *, const char **))                                              \
    X(409, OrtStatus *, EpAssignedSubgraph_GetNodes,                                               \
      (const OrtEpAssignedSubgraph *, const OrtEpAssignedNode *const **, size_t *))                \
    X(414, OrtStatus *, GetTensorElementTypeAndShapeDataReference,                                 \
      (const OrtValue *, ONNXTensorElementDataType *, const int64_t **, size_t *))

#define ORT_CONSTANTS(X)                                                                           \
    X(ORT_LOGGING_LEVEL_FATAL, 4)                                                                  \
    X(ORT_NOT_IMPLEMENTED, 9)                                                                      \
    X(ORT_EP_FAIL, 11)                                                                             \
    X(OrtDeviceAllocator, 0)                                                                       \
    X(OrtMemTypeDefault, 0)                                                                        \
    X(OrtHardwareDeviceType_CPU, 0)                                                                \
    X(OrtHardwareDeviceType_NPU, 2)                                                                \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, 1)                                                      \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, 2)                                                      \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, 3)                                                       \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, 4)                                                     \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, 5)                                                      \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, 6)                                                      \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, 7)                                                      \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, 9)                                                       \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, 10)                                                   \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, 11)                                                    \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, 12)                                                    \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, 13)                                                    \
    X(ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, 16)
/* clang-format on */

#ifndef ORT_API_VERSION
#define ORT_DEFINE_CONSTANT(name, value) name = (value),
enum {
    ORT_CONSTANTS(ORT_DEFINE_CONSTANT)
};

typedef int ONNXTensorElementDataType;
typedef int OrtAllocatorType;
typedef int OrtErrorCode;
typedef int OrtHardwareDeviceType;
typedef int OrtLoggingLevel;
typedef int OrtMemType;
typedef struct OrtAllocator OrtAllocator;
typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtEnv OrtEnv;
typedef struct OrtEpAssignedNode OrtEpAssignedNode;
typedef struct OrtEpAssignedSubgraph OrtEpAssignedSubgraph;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorRTProviderOptionsV2 OrtTensorRTProviderOptionsV2;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

typedef void ort_slot(void);
typedef struct OrtApiBase {
    ort_slot *const *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} OrtApiBase;
#endif

#endif
