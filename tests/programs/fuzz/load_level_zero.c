#include "backends/level_zero/compute/image.h"
#include "fuzz.h"

bool fuzz_load_level_zero(fuzz_input input)
{
    lz_image image;
    accel_spirv_signature signature;
    const char *why = NULL;
    if (lz_inspect_image(input.bytes, input.size, &image, &why) != ACCEL_OK) {
        REQUIRE(why);
        return false;
    }
    return accel_spirv_read_signature(&image.spirv, "accel_test_reverse", &signature);
}
