/* The readers of device code and models. The seeds decide which format is explored. */
#include "fuzz.h"

#include <stdlib.h>

static bool look_at_file(const accel_file_info *file)
{
    fuzz_require_printable(file->problem);
    fuzz_require_printable(file->built_for);
    for (size_t i = 0; i < file->image_count; i++) {
        const accel_image *image = file->images[i];
        REQUIRE(image->format && image->container < file->container_count);
        fuzz_require_printable(image->arch);
        fuzz_require_printable(image->version);
    }
    for (size_t i = 0; i < file->property_count; i++)
        fuzz_require_printable(file->properties[i]->value);
    return file->image_count && !file->problem;
}

static void judge(accel_contents *contents, const char *arch, const char *driver, bool has_problem)
{
    accel_check *check = NULL;
    REQUIRE(accel_check_arch(contents, arch, driver, &check) == ACCEL_OK);
    REQUIRE(!has_problem || accel_check_verdict(check) >= ACCEL_VERDICT_UNKNOWN);
    for (size_t i = 0; i < accel_check_judgement_count(check); i++) {
        const accel_judgement *judgement = accel_check_judgement(check, i);
        REQUIRE(judgement->reason && *judgement->reason);
        fuzz_require_printable(judgement->reason);
        fuzz_require_printable(judgement->remedy);
        fuzz_require_printable(judgement->note);
    }
    accel_check_release(check);
}

bool fuzz_binary(fuzz_input input)
{
    static const char *const targets[][2] = {
        {"sm_90", "12.2"}, {"sm_121", NULL},  {"gfx90a:xnack-", "6.3"},
        {"gfx1103", NULL}, {"bmg-g21", NULL}, {"hailo8l", NULL},
        {"mx3", NULL},     {"edgetpu", NULL},
    };
    accel_contents *contents = NULL;
    REQUIRE(accel_contents_read_memory(fuzz_lasting_context(), input.bytes, input.size, "input",
                                       &contents) == ACCEL_OK);
    bool is_sound = false;
    bool has_problem = false;
    for (size_t i = 0; i < accel_contents_file_count(contents); i++) {
        is_sound |= look_at_file(accel_contents_file(contents, i));
        has_problem |= accel_contents_file(contents, i)->problem != NULL;
    }
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        judge(contents, targets[i][0], targets[i][1], has_problem);
    accel_contents_release(contents);
    return is_sound && !has_problem;
}

/* As accel_module_load does, this gives each backend a copy that ends in a NUL. */
bool fuzz_module(fuzz_input input)
{
    uint32_t bytes[ACCEL_MAX_ARGUMENTS] = {0};
    uint8_t kinds[ACCEL_MAX_ARGUMENTS] = {0};
    accel_compute_kernel kernel = {.struct_size = sizeof kernel,
                                   .argument_count = ACCEL_UNKNOWN,
                                   .argument_bytes = bytes,
                                   .argument_kinds = kinds};
    char *copy = fuzz_text(input);
    input.bytes = (uint8_t *)copy;
    bool is_sound = false;
    (void)kernel; /* a build may lack every vendor's header */
#ifdef WITH_cuda
    is_sound |= fuzz_load_cuda(input, &kernel);
#endif
#ifdef WITH_hip
    is_sound |= fuzz_load_hip(input, &kernel);
#endif
#ifdef WITH_level_zero
    is_sound |= fuzz_load_level_zero(input);
#endif
    free(copy);
    return is_sound;
}
