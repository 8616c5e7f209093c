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
    ACCEL_TYPE_BOOL = 9,      /* one byte, 0 or 1 */
    ACCEL_TYPE_BFLOAT16 = 10,
    ACCEL_TYPE_FLOAT64 = 11,
    ACCEL_TYPE_UINT32 = 12,
    ACCEL_TYPE_UINT64 = 13,
};

typedef int32_t accel_precision;
enum {
    ACCEL_PRECISION_MODEL = 0,   /* every operator computes in the type that the model gives it */
    ACCEL_PRECISION_REDUCED = 1, /* the runtime may use a faster one, such as bfloat16 or TF32 */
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
    /* The model leaves even the number of dimensions open. rank and count are zero. */
    ACCEL_TENSOR_ANY_RANK = 1 << 1,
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
    /* The shape in a frame, which has a batch of one. Any other size that the model leaves open is
     * ACCEL_UNKNOWN. */
    int64_t shape[ACCEL_MAX_RANK];
    size_t count;        /* the product of shape; zero if that is not known */
    size_t bytes;        /* of that many elements of type */
    const char *packing; /* the device's own format, if it has one: only for display */
    /* NULL for each dimension that the model fixes. For one that it leaves open, the model's name
     * for it, such as "batch", or "?" if it has none. */
    const char *open_dimensions[ACCEL_MAX_RANK];
} accel_tensor;

/* Dense data in host memory, with its type and its shape. A scalar has rank 0 and one element. This
 * struct will never grow, so it can form arrays. */
typedef struct accel_value {
    const char *name; /* of its tensor; NULL for an input that is given by its position */
    const void *data; /* aligned for its type; it may be NULL if bytes is zero */
    size_t bytes;     /* the product of shape, times the size of type */
    accel_type type;
    uint32_t rank;
    int64_t shape[ACCEL_MAX_RANK];
    accel_layout layout; /* of an input, as in accel_input; shape is then in that order */
    uint32_t reserved;   /* zero */
    /* Of an output: how accel_value_release frees data. An input's are ignored. */
    void (*release)(void *owner);
    void *owner;
} accel_value;

#endif
