/* module-load [SELECTOR [TURNS]]: prints the seconds until eight kernels are ready, from the cache
 * and from the compiler; and those of a first load, which also fills the cache. */
#include "../turns.h"

#include <unistd.h>

#define TEXT(...) #__VA_ARGS__

/* Each is a row of a matrix product, with a softmax over it. */
#define KERNELS                                                                                    \
    "#define ROW(name, n) " TEXT(KERNEL void name(GLOBAL const float *w, GLOBAL const float *x,    \
                                                  GLOBAL float *y) {                               \
        float sums[n], total = SALT;                                                               \
        for (int i = 0; i < n; i++) {                                                              \
            sums[i] = 0;                                                                           \
            for (int j = 0; j < 16; j++)                                                           \
                sums[i] += w[i * 16 + j] * x[THREAD * 16 + j];                                     \
            total += sums[i] = exp(sums[i]);                                                       \
        }                                                                                          \
        for (int i = 0; i < n; i++)                                                                \
            y[THREAD * n + i] = sums[i] / total;                                                   \
    }) "\nROW(k0, 1) ROW(k1, 2) ROW(k2, 3) ROW(k3, 4) ROW(k4, 5) ROW(k5, 6) ROW(k6, 7) ROW(k7, 8)"

static const char opencl[] = "#define KERNEL kernel\n#define GLOBAL global\n"
                             "#define THREAD get_global_id(0)\n" KERNELS;
static const char cuda[] = "#define KERNEL extern \"C\" __global__\n#define GLOBAL\n"
                           "#define THREAD threadIdx.x\n" KERNELS;

static accel_device *device;
static accel_image_set *set;

/* A salt that is new keeps the vendor's own cache out of it. */
static int32_t load(long salt, uint32_t flags)
{
    char words[64];
    snprintf(words, sizeof words, "-DSALT=%ld", salt);
    accel_module_options options = ACCEL_MODULE_OPTIONS_INIT;
    options.build_options = words;
    options.flags = flags;
    accel_module *loaded = NULL;
    MUST(accel_module_load_set(device, set, &options, &loaded));
    for (char name[] = "k0"; name[1] < '8'; name[1]++) {
        accel_kernel *kernel = NULL;
        MUST(accel_kernel_create(loaded, name, &kernel));
        accel_kernel_release(kernel);
    }
    int32_t from_cache = accel_module_get_info(loaded)->from_cache;
    accel_module_release(loaded);
    return from_cache;
}

static long new_salt(void)
{
    static long count;
    return getpid() * 10000L + ++count;
}

static void cached(void)
{
    MUST(!load(0, 0));
}

static void compiled(void)
{
    MUST(load(new_salt(), ACCEL_MODULE_NO_CACHE));
}

static void first(void)
{
    MUST(load(new_salt(), 0));
}

int main(int argc, char **argv)
{
    int turns = read_turns(argc, argv, 5);
    accel_context *context = NULL;
    MUST(accel_context_create(NULL, &context));
    MUST(accel_acquire(context, argc > 1 ? argv[1] : "gpu", NULL, &device));
    MUST(accel_image_set_create(&set));
    MUST(accel_image_set_add_memory(set, "rows.cl", opencl, sizeof opencl, NULL));
    MUST(accel_image_set_add_memory(set, "rows.cu", cuda, sizeof cuda, NULL));
    load(0, 0);
    compare("cached", cached, compiled, turns, 1);
    compare("first", first, compiled, turns, 1);
    accel_image_set_release(set);
    accel_device_release(device);
    accel_context_release(context);
    return 0;
}
