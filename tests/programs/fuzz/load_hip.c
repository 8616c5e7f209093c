#include "backends/hip/compute/image.h"
#include "fuzz.h"

#include <stdlib.h>

static accel_status fail(const accel_host *host, accel_status status, const char *format, ...)
{
    (void)host;
    (void)format;
    return status;
}

bool fuzz_load_hip(fuzz_input input, accel_compute_kernel *kernel)
{
    static const accel_host host = {.fail = fail};
    static const amd_device device = {
        .host = &host,
        .release = AMD_RELEASE(6, 3),
        .properties.target_id = "gfx90a:sramecc+:xnack-",
    };
    amd_code code = {0};
    bool is_sound =
        amd_choose_code(&device, (amd_bytes){input.bytes, input.size}, &code) == ACCEL_OK &&
        code.metadata.size &&
        amd_read_arguments(&device, code.metadata, "saxpy", kernel) == ACCEL_OK;
    free(code.owned);
    return is_sound;
}
