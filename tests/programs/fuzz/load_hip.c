#include "backends/hip/compute/image.h"
#include "check/contents.h"
#include "fuzz.h"

#include <stdlib.h>

bool fuzz_load_hip(fuzz_input input, accel_compute_kernel *kernel)
{
    accel_context *context = fuzz_lasting_context();
    ax_scan scan;
    ax_backend backend;
    ax_scan_init(&scan, context);
    ax_backend_init(&backend, &scan, context->plugins[0]);
    const hip_device device = {
        .host = &backend.host,
        .read_image = ax_read_image,
        .release = HIP_RELEASE(6, 3),
        .properties.target_id = "gfx90a:sramecc+:xnack-",
    };
    hip_code code = {0};
    bool is_sound =
        hip_choose_code(&device, (accel_bytes){input.bytes, input.size}, &code) == ACCEL_OK &&
        code.metadata.size &&
        hip_read_arguments(&device, code.metadata, "saxpy", kernel) == ACCEL_OK;
    free(code.owned);
    ax_scan_free(&scan);
    return is_sound;
}
