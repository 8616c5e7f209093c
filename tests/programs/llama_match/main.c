/* The llama.cpp example's matching by address, which lavapipe cannot show. */
#include "match.h"
#include "unit.h"

static const ggml_candidate seen[] = {
    {"Vulkan", 0, "0000:3b:00.0"},
    {"Vulkan", 1, "0000:03:00.0"},
    {"CUDA", 0, "0000:af:00.0"},
    {"CUDA", 1, "0000:3B:00.0"},
    {"ROCm", 0, "0000:c1:00.0"},
    {"ROCm", 1, "0000:c1:00.1"},
    {"SYCL", 0, NULL},
    {"Vulkan", 2, "0000:04:00.0"},
};

static void each_device_finds_its_own(void **state)
{
    (void)state;
    assert_int_equal(match_device(seen, 8, "cuda", 1, "0000:3b:00.0"), 3);
    assert_int_equal(match_device(seen, 8, "cuda", 0, "0000:3b:00.0"), 3); /* the address wins */
    assert_int_equal(match_device(seen, 8, "cuda", 0, NULL), 2);
    assert_int_equal(match_device(seen, 8, "hip", 1, "0000:c1:00.0"), 5);
    assert_int_equal(match_device(seen, 8, "level_zero", 0, "0000:03:00.0"), 6);
    assert_int_equal(match_device(seen, 8, "level_zero", 1, "0000:04:00.0"), 7);
    assert_int_equal(match_device(seen, 8, "cuda", 0, "0000:17:00.0"), -1);
    assert_int_equal(match_device(seen, 8, "memryx", 0, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_device_finds_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
