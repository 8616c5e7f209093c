/* Leases the devices that a selector names, and has llama.cpp split a model over them by their free
 * memory. Usage: llama MODEL.gguf PROMPT [SELECTOR [TOKENS]] */
#include "generate.h"
#include "match.h"

#include <accel/accel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEVICES = 16, /* llama_max_devices() */
    MAX_CANDIDATES = 64,
};

static void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(EXIT_FAILURE);
    }
}

static accel_inventory *look(uint32_t flags, accel_context **out_context)
{
    accel_inventory *inventory = NULL;
    check(accel_context_create(NULL, out_context));
    check(accel_inventory_create(*out_context, flags, &inventory));
    return inventory;
}

/* ggml opens the devices itself. It would also put a context of some hundred MB on every card that
 * it can see, so the others are hidden from it first. */
static accel_selection *lease(const char *selector)
{
    accel_context *context = NULL;
    accel_selection *set = NULL;
    accel_handover *handover = NULL;
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.flags = ACCEL_ACQUIRE_NO_OPEN;
    options.lease = ACCEL_LEASE_EXCLUSIVE;
    options.inventory = look(ACCEL_INVENTORY_PROBE | ACCEL_INVENTORY_TELEMETRY, &context);
    check(accel_acquire_set(context, selector, ACCEL_COUNT_ALL, &options, &set));
    if (accel_selection_explanation(set))
        fprintf(stderr, "%s\n", accel_selection_explanation(set));
    check(accel_handover_create(set, 0, 0, &handover));
    check(accel_handover_apply(handover));
    accel_handover_release(handover);
    accel_inventory_release(options.inventory);
    accel_context_release(context);
    return set;
}

/* The number that a device has now that the masks have changed. */
static int number_of(const char *id)
{
    accel_context *context = NULL;
    accel_selection *found = NULL;
    accel_inventory *inventory = look(0, &context);
    int number = accel_select(inventory, id, 1, 0, &found) == ACCEL_OK
                     ? accel_selection_route(found, 0)->device_index
                     : ACCEL_UNKNOWN;
    accel_selection_release(found);
    accel_inventory_release(inventory);
    accel_context_release(context);
    return number;
}

static int list_candidates(ggml_candidate *candidates, ggml_backend_dev_t *handles)
{
    int count = 0;
    for (size_t r = 0; r < ggml_backend_reg_count(); r++) {
        ggml_backend_reg_t registry = ggml_backend_reg_get(r);
        for (size_t i = 0; i < ggml_backend_reg_dev_count(registry) && count < MAX_CANDIDATES;
             i++) {
            struct ggml_backend_dev_props about;
            handles[count] = ggml_backend_reg_dev_get(registry, i);
            ggml_backend_dev_get_props(handles[count], &about);
            if (about.type == GGML_BACKEND_DEVICE_TYPE_GPU ||
                about.type == GGML_BACKEND_DEVICE_TYPE_IGPU)
                candidates[count++] =
                    (ggml_candidate){ggml_backend_reg_name(registry), (int)i, about.device_id};
        }
    }
    return count;
}

/* Fills devices, which ends with NULL, and shares. With no device, llama.cpp uses the CPU. */
static void place(const accel_selection *set, ggml_backend_dev_t *devices, float *shares)
{
    ggml_candidate candidates[MAX_CANDIDATES];
    ggml_backend_dev_t handles[MAX_CANDIDATES];
    int candidate_count = list_candidates(candidates, handles);
    for (size_t i = 0, used = 0; i < accel_selection_count(set) && used < MAX_DEVICES; i++) {
        const accel_device_info *info = accel_selection_info(set, i);
        const char *backend = accel_selection_route(set, i)->backend;
        if (info->kind == ACCEL_KIND_CPU && strcmp(backend, "vulkan") != 0)
            continue;
        int found =
            match_device(candidates, candidate_count, backend, number_of(info->id), info->pci);
        if (found < 0) {
            fprintf(
                stderr,
                "this build of llama.cpp does not see %s (%s); build it for %s, or select cpu\n",
                info->id, info->name, backend);
            exit(EXIT_FAILURE);
        }
        size_t free_bytes = (size_t)info->memory_free_bytes;
        size_t total_bytes;
        if (info->memory_free_bytes == ACCEL_UNKNOWN)
            ggml_backend_dev_memory(handles[found], &free_bytes, &total_bytes);
        devices[used] = handles[found];
        shares[used] = (float)free_bytes / (float)(1 << 30);
        fprintf(stderr, "%s is %s, with %.1f GiB free\n", info->id,
                ggml_backend_dev_name(devices[used]), shares[used]);
        used++;
    }
}

int main(int argc, char **argv)
{
    long count = argc > 4 ? strtol(argv[4], NULL, 10) : 32;
    if (argc < 3 || count < 1 || count > 1 << 20) {
        fprintf(stderr, "usage: llama MODEL.gguf PROMPT [SELECTOR [TOKENS]]\n");
        return 2;
    }
    accel_selection *set = lease(argc > 3 ? argv[3] : "gpu else cpu");
    llama_backend_init();
    ggml_backend_load_all();

    ggml_backend_dev_t devices[MAX_DEVICES + 1] = {NULL};
    float shares[MAX_DEVICES] = {0};
    place(set, devices, shares);
    struct llama_model_params placement = llama_model_default_params();
    placement.devices = devices;
    placement.tensor_split = shares; /* in the order of devices */
    placement.n_gpu_layers = -1;
    bool is_fine = generate(argv[1], placement, argv[2], (int)count);

    llama_backend_free();
    accel_selection_release(set);
    return is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
