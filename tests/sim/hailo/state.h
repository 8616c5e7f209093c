/* A simulated HailoRT, written from its header and source.
 *
 * hailo.profile has a [module] for each: address, driver (its version), arch (as identify gives
 * it), millicelsius0 and 1, frame_us, die_after (the frames that it finishes), stuck (its firmware
 * never answers), and false_boxes (added to each count of a detection list).
 *
 * Models come from tests/support/hef.py. Element i of output n is the sum of element i of each
 * input (wrapping round), n and the model's id, modulo 256. Class c of a detection list has as many
 * boxes as element c of that sum says, modulo one more than the limit. */
#ifndef SIM_HAILO_STATE_H
#define SIM_HAILO_STATE_H

#include "hailort.h"
#include "sim.h"

#include <pthread.h>

#define SINCE(minor) (SIM_MAJOR > 4 || SIM_MINOR >= (minor))
/* Statuses that came with 4.21 in place of HAILO_INVALID_HEF. */
#define HEF_STATUS(code) (SINCE(21) ? (hailo_status)(code) : HAILO_INVALID_HEF)

enum {
    MAX_STREAMS = 8,
    MAX_QUEUE = 64,
    ORDER_NHW = 5,
    ORDER_NMS = SINCE(20) ? 22 : 9,
};

struct _hailo_hef {
    const uint8_t *data; /* which the caller must keep */
    int hw_arch;
    int id;
    int groups;
    size_t count;
    hailo_vstream_info_t infos[MAX_STREAMS]; /* the inputs come first */
};

typedef struct stream {
    hailo_configured_network_group group;
    hailo_vstream_info_t info;
    hailo_vstream_params_t params;
    bool is_open;
    float score_threshold;
    size_t frames;   /* written or read */
    uint8_t *queued; /* of an input: MAX_QUEUE frames, with a byte for each element */
} stream;

struct _hailo_configured_network_group {
    struct _hailo_hef hef;
    hailo_configured_network_group next; /* on its virtual device */
    _Atomic int64_t *free_us;            /* when that has done the frames of all its networks */
    int module;
    bool is_stalled;
    bool is_active;
    bool is_shut_down;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    stream streams[MAX_STREAMS];
    size_t started; /* frames of which every input has been written */
    int64_t done_us[MAX_QUEUE];
};

long long module_number(int module, const char *key, long long fallback);

#endif
