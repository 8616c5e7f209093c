/* What the launches and the kernels agree on. The GPUs' sources repeat it. */
#ifndef SHAPES_H
#define SHAPES_H

enum {
    THREADS = 128,       /* in every block */
    THREADS_PER_ROW = 8, /* of a matrix */
    ROWS_PER_BLOCK = THREADS / THREADS_PER_ROW,
};

#endif
