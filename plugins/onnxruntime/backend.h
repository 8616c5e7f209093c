/* What the files of the onnxruntime plugin share. */
#ifndef ONNXRUNTIME_BACKEND_H
#define ONNXRUNTIME_BACKEND_H

#include "library.h"

#include <accel/plugin/model.h>
#include <accel/sdk.h>

/* The positions in ort_model_table.settings. */
enum {
    SETTING_THREADS,
    SETTING_SHAPE,
    SETTING_LAYOUT,
    SETTING_MAX_LENGTH,
};

/* An open device: the library's functions, and what its sessions share. */
typedef struct ort_runtime {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it makes a declaration */
#define ORT_DECLARE(slot, result, name, parameters) result(*name) parameters;
    ORT_FUNCTIONS(ORT_DECLARE)
    OrtEnv *environment;
    OrtMemoryInfo *memory;
} ort_runtime;

typedef struct ort_port {
    accel_tensor tensor;
    ONNXTensorElementDataType onnx_type;
    size_t element_bytes;
    bool copied;         /* an output that the runtime will not write into our buffer */
    const void *wrapped; /* the buffer that its value refers to */
} ort_port;

/* A model's inputs, or its outputs. */
typedef struct ort_ports {
    size_t count;
    ort_port *items;
    const char **names;
    OrtValue **values;
} ort_ports;

typedef struct ort_model {
    const accel_host *host;
    const ort_runtime *ort;
    OrtSession *session;
    ort_ports inputs;
    ort_ports outputs;
} ort_model;

/* ---- attach.c ---- */

/* What to give load_library. */
typedef struct ort_search {
    const char *name;
    const char *directories[5]; /* four at most, and then NULL */
} ort_search;

const accel_library *ort_locate(const accel_host *host, ort_search *s);
void ort_attach(const accel_host *host);

/* ---- device.c ---- */

extern const accel_device_table ort_device_table;

/* ---- library.c ---- */

/* Fills in the functions. False after host->fail(). */
bool ort_load_library(const accel_host *host, ort_runtime *ort);

/* Takes what a call returned. If that is an error, fails with its text and this status. */
accel_status ort_check(const accel_host *host, const ort_runtime *ort, OrtStatus *result,
                       accel_status status);

/* ---- onnx.c ---- */

bool ort_recognize(const accel_model_file *file);
accel_status ort_check_file(const accel_host *host, const accel_device_info *info,
                            const accel_model_file *file);

/* Whether it has an operator whose output's size depends on the values of its input. */
bool ort_sizes_follow_data(const accel_model_file *file);

/* ---- tensors.c ---- */

/* Reads the session's inputs and outputs, settles their shapes, and tells the host. */
accel_status ort_describe(ort_model *model, const accel_model_loader *loader);

/* Reads the rank and shape of a value into tensor. */
accel_status ort_read_shape(const ort_model *model, const OrtValue *value, accel_tensor *tensor);

/* Zero if a dimension is not known, and SIZE_MAX if it is too large to tell. */
size_t ort_element_count(const accel_tensor *tensor);

/* ---- model.c ---- */

extern const accel_model_table ort_model_table;

/* A setting that is a whole number, from 1 to limit. If it is not set, *value is left alone. */
accel_status ort_read_number(const accel_host *host, const accel_model_loader *loader, int setting,
                             int64_t limit, int64_t *value);

/* Runs these inputs. An output with no value gets one from the runtime. */
accel_status ort_run_values(ort_model *model, const void *const *inputs);
void ort_drop_values(const ort_model *model, ort_ports *ports);

#endif
