/* A libmemx, written from memx.h 2.12.1 and the library's source, with its traps.
 *
 * Each [module] of the profile "memx" has these keys, in the order of the nodes:
 *     node          the N of /dev/memxN
 *     chips         4
 *     period_us     0: how long a group of chips takes over a frame
 *     kelvin        314 for chip 0, and one more for each chip after it
 *     milliwatts    as from a module with no meter
 *     utilization   as from firmware that does not measure it
 *     commit        0x1a2b3c4d
 *     rollback      6; with less, the firmware is too old to open
 *     answers       1; with 0, the firmware is silent: the module is counted, with a rollback of 0
 *     silence_ms    0: how long a feature call waits for silent firmware; really 3000
 *     takes_weights 1; with 0, the request that carries them fails, yet the download succeeds
 *     counted       1; with 0, the driver fails the library's first question, so it is left out
 *     stall_after   the frames after which it gives no more results
 *     blocks        0; with 1, a stalled module takes no input either. The driver's write then
 *                   never returns, and holds the lock that stopping and closing need */
#ifndef MEMX_SIM_H
#define MEMX_SIM_H

#include "sim.h"

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

typedef uint32_t memx_status;
enum {
    OK = 0,
    INVALID_PARAMETER = 0x2,
    TIMEOUT = 0x5,
    MODEL_INVALID_ID = 0x11000000,
    MODEL_NOT_OPEN = 0x11000001,
    MODEL_IN_USE = 0x11000003,
    DEVICE_INVALID_ID = 0x12000000,
    DEVICE_OPEN_FAIL = 0x12000001,
    DEVICE_IN_USE = 0x12000002,
    DEVICE_NOT_OPENED = 0x12000003,
    IFMAP_NOT_CONFIG = 0x13000006,
    OFMAP_NOT_CONFIG = 0x13000007,
    OFMAP_TIMEOUT = 0x1300001d,
    IFMAP_TIMEOUT = 0x13000022,
    DFP_READ_ERROR = 0x13020001,
    TOO_FEW_CHIPS = 0x14000003,

    MAX_CONTEXTS = 32,
    MAX_FLOWS = 32,
    MAX_DUMMIES = 64,
};

memx_status memx_operation_get_device_count(void *count);
memx_status memx_get_total_chip_count(uint8_t group_id, uint8_t *chip_count);
memx_status memx_trylock(uint8_t group_id);
memx_status memx_unlock(uint8_t group_id);
memx_status memx_config_mpu_group(uint8_t group_id, uint8_t mpu_group_config);
memx_status memx_get_feature(uint8_t group_id, uint8_t chip_id, int opcode, void *buffer);
memx_status memx_set_feature(uint8_t group_id, uint8_t chip_id, int opcode, uint16_t parameter);
memx_status memx_device_antirollback_check(uint8_t group_id);
memx_status memx_open(uint8_t model_id, uint8_t group_id, float chip_gen);
memx_status memx_close(uint8_t model_id);
memx_status memx_get_chip_gen(uint8_t model_id, uint8_t *chip_gen);
memx_status memx_download_model(uint8_t model_id, const char *file_path, uint8_t model_idx,
                                int32_t type);
memx_status memx_set_stream_enable(uint8_t model_id, int32_t wait);
memx_status memx_set_stream_disable(uint8_t model_id, int32_t wait);
memx_status memx_set_abort_read(uint8_t model_id);
memx_status memx_set_ifmap_queue_size(uint8_t model_id, int32_t size);
memx_status memx_set_ofmap_queue_size(uint8_t model_id, int32_t size);
memx_status memx_get_ifmap_size(uint8_t model_id, uint8_t flow_id, int32_t *height, int32_t *width,
                                int32_t *z, int32_t *channel_number, int32_t *format);
memx_status memx_get_ofmap_size(uint8_t model_id, uint8_t flow_id, int32_t *height, int32_t *width,
                                int32_t *z, int32_t *channel_number, int32_t *format);
memx_status memx_stream_ifmap(uint8_t model_id, uint8_t flow_id, void *ifmap, int32_t timeout);
memx_status memx_stream_ofmap(uint8_t model_id, uint8_t flow_id, void *ofmap, int32_t timeout);

typedef struct sim_module {
    int section;
    int chips;
    int rollback;
    int group_chips;
    int idle_groups;
    bool hangs_download;
    bool mutex_held;
    int lock_fd;
    int watch_fd;
} sim_module;

typedef struct sim_flow {
    int format;
    int height, width, z, channels; /* height is 0 for a port that is not configured */
    int dummy_count;
    int dummies[MAX_DUMMIES];
    size_t first_value; /* of an input, among the values of all inputs */
    long frames;        /* that have passed through it */
} sim_flow;

typedef struct sim_model {
    int chips;
    int offset;
    size_t value_count;
    sim_flow inputs[MAX_FLOWS];
    sim_flow outputs[MAX_FLOWS];
} sim_model;

typedef struct sim_context {
    sim_module *module;
    int references;
    bool has_group, enabled, aborted;
    int queue_sizes[2];
    sim_model model;

    long capacity; /* frames between the input and the output */
    long period_us;
    long stall_after;
    float *values;     /* the inputs of each of those */
    int64_t *ready_us; /* and when its result is */
    int64_t busy_until_us;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} sim_context;

extern sim_context *sim_contexts[MAX_CONTEXTS];
extern int sim_last_download;

/* NULL for a bad id. */
sim_module *sim_module_at(uint8_t group_id);
long long sim_module_setting(const sim_module *module, const char *key, long long fallback);
void sim_require_lock(sim_module *module, const char *function);

long sim_fewest_frames(const sim_flow *flows);

bool sim_model_read(const char *dfp, sim_model *out_model);
void sim_model_take_input(const sim_flow *flow, const uint8_t *frame, float *values);
void sim_model_give_output(const sim_model *model, int flow_id, const float *values,
                           uint8_t *frame);

/* Enters a function that takes a model_id, and declares its context. */
#define ENTER_CONTEXT(context)                                                                     \
    SIM_ENTER(memx_status);                                                                        \
    if (model_id >= MAX_CONTEXTS || !sim_contexts[model_id])                                       \
        return model_id >= MAX_CONTEXTS ? MODEL_INVALID_ID : MODEL_NOT_OPEN;                       \
    sim_context *(context) = sim_contexts[model_id]

#define ENTER_MODULE(module)                                                                       \
    SIM_ENTER(memx_status);                                                                        \
    sim_module *(module) = sim_module_at(group_id);                                                \
    if (!(module))                                                                                 \
    return DEVICE_INVALID_ID

#endif
