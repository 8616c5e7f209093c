#include "weights.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SIZE = 1 << 20,
    MAX_LAYERS = 1 << 10,
};

/* Kernels read eight weights at a time. */
static bool is_size(uint64_t size, uint32_t multiple)
{
    return size > 0 && size <= MAX_SIZE && size % multiple == 0;
}

static const char *check(const header *h, size_t bytes)
{
    if (memcmp(h->magic, "accel-lm", sizeof h->magic) != 0)
        return "it is not a file that export.py wrote";
    uint64_t queries = (uint64_t)h->heads * h->head_size;
    if (!is_size(h->vocabulary, 1) || !is_size(h->width, 8) || !is_size(h->hidden, 8) ||
        !is_size(h->head_size, 8) || !is_size(queries, 8) || !is_size(h->shared_heads, 1) ||
        h->heads % h->shared_heads || h->layers > MAX_LAYERS || !(h->epsilon >= 0 && h->theta > 0))
        return "its header is damaged, or the model is too large for this example";
    uint64_t keys = (uint64_t)h->shared_heads * h->head_size;
    uint64_t most_rows = queries + 2 * keys + 2 * (uint64_t)h->hidden + h->vocabulary;
    if (most_rows * h->width > UINT32_MAX) /* Vulkan's kernels count in 32 bits */
        return "its matrices are too large for this example";
    uint64_t rows = h->layers * (2 + 2 * queries + 2 * keys + 3 * (uint64_t)h->hidden) + 1 +
                    (uint64_t)h->vocabulary * (h->is_tied ? 1 : 2);
    uint64_t whole = sizeof *h + rows * h->width * sizeof(uint16_t);
    if (bytes != whole)
        return bytes < whole ? "it is cut short" : "it is longer than its header says";
    return NULL;
}

static const char *map(int descriptor, weights *out)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size < sizeof(header))
        return "it is not a file that export.py wrote";
    const header *h = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (h == MAP_FAILED)
        return strerror(errno);
    *out = (weights){h, (const uint16_t *)(h + 1), (size_t)status.st_size};
    const char *problem = check(h, out->bytes);
    if (problem)
        weights_close(out);
    return problem;
}

const char *weights_open(const char *path, weights *out)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return strerror(errno);
    const char *problem = map(descriptor, out);
    close(descriptor);
    return problem;
}

void weights_close(weights *file)
{
    munmap((void *)file->header, file->bytes);
}
