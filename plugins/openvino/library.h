/* The part of OpenVINO's C API that this plugin uses, so that it builds with no header. A test
 * checks both lists and the structs against openvino/c/openvino.h. */
#ifndef OPENVINO_LIBRARY_H
#define OPENVINO_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define VINO_FUNCTIONS(X)                                                                          \
    X(void, free, (const char *))                                                                  \
    X(const char *, get_last_err_msg, (void))                                                      \
    X(ov_status_e, get_openvino_version, (ov_version_t *))                                         \
    X(void, version_free, (ov_version_t *))                                                        \
    X(ov_status_e, core_create, (ov_core_t **))                                                    \
    X(void, core_free, (ov_core_t *))                                                              \
    X(ov_status_e, core_get_property, (const ov_core_t *, const char *, const char *, char **))    \
    X(ov_status_e, core_set_property, (const ov_core_t *, const char *, ...))                      \
    X(ov_status_e, core_read_model, (const ov_core_t *, const char *, const char *, ov_model_t **))\
    X(ov_status_e, core_read_model_from_memory_buffer,                                             \
      (const ov_core_t *, const char *, size_t, const ov_tensor_t *, ov_model_t **))               \
    X(ov_status_e, core_compile_model,                                                             \
      (const ov_core_t *, const ov_model_t *, const char *, size_t, ov_compiled_model_t **, ...))  \
    X(ov_status_e, core_import_model,                                                              \
      (const ov_core_t *, const char *, size_t, const char *, ov_compiled_model_t **))             \
    X(void, model_free, (ov_model_t *))                                                            \
    X(ov_status_e, model_inputs_size, (const ov_model_t *, size_t *))                              \
    X(ov_status_e, model_outputs_size, (const ov_model_t *, size_t *))                             \
    X(ov_status_e, model_const_input_by_index,                                                     \
      (const ov_model_t *, size_t, ov_output_const_port_t **))                                     \
    X(ov_status_e, model_const_output_by_index,                                                    \
      (const ov_model_t *, size_t, ov_output_const_port_t **))                                     \
    X(ov_status_e, model_reshape_by_port_indexes,                                                  \
      (const ov_model_t *, const size_t *, const ov_partial_shape_t *, size_t))                    \
    X(void, compiled_model_free, (ov_compiled_model_t *))                                          \
    X(ov_status_e, compiled_model_inputs_size, (const ov_compiled_model_t *, size_t *))            \
    X(ov_status_e, compiled_model_outputs_size, (const ov_compiled_model_t *, size_t *))           \
    X(ov_status_e, compiled_model_input_by_index,                                                  \
      (const ov_compiled_model_t *, size_t, ov_output_const_port_t **))                            \
    X(ov_status_e, compiled_model_output_by_index,                                                 \
      (const ov_compiled_model_t *, size_t, ov_output_const_port_t **))                            \
    X(ov_status_e, compiled_model_get_property,                                                    \
      (const ov_compiled_model_t *, const char *, char **))                                        \
    X(ov_status_e, compiled_model_export_model, (const ov_compiled_model_t *, const char *))       \
    X(ov_status_e, compiled_model_create_infer_request,                                            \
      (const ov_compiled_model_t *, ov_infer_request_t **))                                        \
    X(void, output_const_port_free, (ov_output_const_port_t *))                                    \
    X(ov_status_e, port_get_any_name, (const ov_output_const_port_t *, char **))                   \
    X(ov_status_e, port_get_element_type, (const ov_output_const_port_t *, ov_element_type_e *))   \
    X(ov_status_e, port_get_partial_shape, (const ov_output_const_port_t *, ov_partial_shape_t *)) \
    X(void, partial_shape_free, (ov_partial_shape_t *))                                            \
    X(ov_status_e, shape_free, (ov_shape_t *))                                                     \
    X(void, infer_request_free, (ov_infer_request_t *))                                            \
    X(ov_status_e, infer_request_infer, (ov_infer_request_t *))                                    \
    X(ov_status_e, infer_request_set_input_tensor_by_index,                                        \
      (ov_infer_request_t *, size_t, const ov_tensor_t *))                                         \
    X(ov_status_e, infer_request_set_output_tensor_by_index,                                       \
      (ov_infer_request_t *, size_t, const ov_tensor_t *))                                         \
    X(ov_status_e, infer_request_get_output_tensor_by_index,                                       \
      (const ov_infer_request_t *, size_t, ov_tensor_t **))                                        \
    X(ov_status_e, tensor_create_from_host_ptr,                                                    \
      (ov_element_type_e, ov_shape_t, void *, ov_tensor_t **))                                     \
    X(void, tensor_free, (ov_tensor_t *))                                                          \
    X(ov_status_e, tensor_get_shape, (const ov_tensor_t *, ov_shape_t *))                          \
    X(ov_status_e, tensor_get_byte_size, (const ov_tensor_t *, size_t *))                          \
    X(ov_status_e, tensor_data, (const ov_tensor_t *, void **))

/* Each has the prefix VINO_ here, and none in the vendor's header. */
#define VINO_CONSTANTS(X)                                                                          \
    X(OK, 0) X(NOT_IMPLEMENTED, -2) X(INVALID_C_PARAM, -14)                                        \
    X(BOOLEAN, 1) X(BF16, 2) X(F16, 3) X(F32, 4) X(F64, 5) X(I8, 7) X(I16, 8) X(I32, 9) X(I64, 10) \
    X(U8, 16) X(U16, 17) X(U32, 18) X(U64, 19)

#define VINO_TYPES(P)                                                                              \
    typedef struct P##version { const char *buildNumber; const char *description; } P##version_t;  \
    typedef struct P##dimension { int64_t min; int64_t max; } P##dimension_t;                      \
    typedef struct P##shape { int64_t rank; int64_t *dims; } P##shape_t;                           \
    typedef struct P##partial_shape { P##dimension_t rank; P##dimension_t *dims; }                 \
        P##partial_shape_t;
/* clang-format on */

#ifndef OPENVINO_C_API
typedef int ov_status_e;
typedef unsigned ov_element_type_e;
typedef struct ov_core ov_core_t;
typedef struct ov_model ov_model_t;
typedef struct ov_compiled_model ov_compiled_model_t;
typedef struct ov_output_const_port ov_output_const_port_t;
typedef struct ov_infer_request ov_infer_request_t;
typedef struct ov_tensor ov_tensor_t;
VINO_TYPES(ov_)

#define VINO_DEFINE(name, value) VINO_##name = (value),
enum {
    VINO_CONSTANTS(VINO_DEFINE)
};
#endif

#endif
