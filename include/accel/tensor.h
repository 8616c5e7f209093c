/* A model's inputs and outputs, as both programs and plugins see them. Include <accel/accel.h>,
 * which states the common rules. */
#ifndef ACCEL_TENSOR_H
#define ACCEL_TENSOR_H

#include <accel/base.h>

/* It sizes accel_tensor.shape, and so will never change. */
#define ACCEL_MAX_RANK 8

typedef int32_t accel_type;
enum {
    ACCEL_TYPE_FLOAT32 = 0,
    ACCEL_TYPE_UINT8 = 1,
    ACCEL_TYPE_INT8 = 2,
    ACCEL_TYPE_UINT16 = 3,
    ACCEL_TYPE_INT16 = 4,
    ACCEL_TYPE_INT32 = 5,
    ACCEL_TYPE_INT64 = 6,
    ACCEL_TYPE_FLOAT16 = 7,
    ACCEL_TYPE_DETECTION = 8, /* accel_detection */
};

/* Elements are dense, with the last dimension innermost. With NHWC and NCHW the first dimension is
 * the batch, and one or more lie between it and the channels, or after them. */
typedef int32_t accel_layout;
enum {
    ACCEL_LAYOUT_PLAIN = 0, /* nothing is known of what the dimensions mean */
    ACCEL_LAYOUT_NHWC = 1,  /* channels last, as a camera gives them */
    ACCEL_LAYOUT_NCHW = 2,  /* one plane for each channel */
};

/* The static words that the tools print: "float32", "nhwc". */
ACCEL_API const char *accel_type_name(accel_type type);
ACCEL_API const char *accel_layout_name(accel_layout layout);

/* The size of one element; zero for a type that this release does not know. */
ACCEL_API size_t accel_type_bytes(accel_type type);

/* One box from a device that does non-maximum suppression. Its corners are fractions of the input's
 * width and height. This struct will never grow. */
typedef struct accel_detection {
    float x_min;
    float y_min;
    float x_max;
    float y_max;
    float score;
    int32_t class_id; /* from zero */
} accel_detection;

enum {
    /* An output of which a frame may have fewer elements than count, such as a detection list. */
    ACCEL_TENSOR_VARIABLE = 1 << 0,
};

/* One input or output of a model. It holds no data. */
typedef struct accel_tensor {
    uint32_t struct_size;
    uint32_t flags;   /* ACCEL_TENSOR_* */
    const char *name; /* never NULL */
    accel_type type;
    accel_layout layout;
    /* Quantisation: real = (stored - zero_point) * scale. scale is zero if there is none. */
    float scale;
    int32_t zero_point;
    int32_t class_count; /* of a detection list; else zero */
    uint32_t rank;
    int64_t shape[ACCEL_MAX_RANK];
    size_t count;        /* the product of shape */
    size_t bytes;        /* of that many elements of type */
    const char *packing; /* the device's own format, if it has one: only for display */
} accel_tensor;

#endif
