/* What the chips compute, and the frame formats, by plain arithmetic.
 *
 * tests/support/dfp.py writes a block of weights as text: "SIMULATED CHIPS OFFSET", then for each
 * port "in" or "out", its number, format, height, width, z, channels, count of dummies, and their
 * positions. Value i of output port k is value i + k of all the inputs together, plus OFFSET. */
#include "memx_sim.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GBF80 = 0,
    RAW = 2,
    BF16 = 4,
    FLOAT32 = 5,
    GBF80_ROW_PAD = 6,
    DUMMY_VALUE = -77,
    FIRST_BLOCK_AT = 40, /* from the length of the weights */
};

/* As in the real library, nothing says where the file ends. */
static const char *find_program(const char *dfp)
{
    uint64_t head[2];
    memcpy(head, dfp, sizeof head);
    if (head[0] == 5)
        return dfp + sizeof head + head[1] + 8;
    while (strcmp(dfp, "hw_dfp") != 0)
        dfp++;
    return dfp + 64 + 1 + 8 + 8;
}

static uint32_t next_word(const char **at)
{
    uint32_t word;
    memcpy(&word, *at, sizeof word);
    *at += sizeof word;
    return word;
}

/* The real library follows each length wherever it leads, and may crash there. */
static bool is_within(const char *at, uint64_t bytes, const char *end)
{
    bool fits = at <= end && bytes <= (uint64_t)(end - at);
    if (!fits)
        sim_violation("a length in the DFP leads out of its section");
    return fits;
}

static void follow_blocks(const char *at, const char *end)
{
    if (!is_within(at, 4, end))
        return;
    for (uint32_t count = next_word(&at); count && is_within(at, 8, end); count--) {
        uint32_t length = next_word(&at);
        next_word(&at);
        if (length && !is_within(at, length - 8, end))
            return;
        at += length ? length - 8 + 4 : 0;
    }
}

/* Follows the weights or the registers of every chip, and returns where they end. */
static const char *follow_section(const char *at, bool is_weights)
{
    uint32_t section_bytes = next_word(&at);
    const char *end = at + section_bytes;
    at += 12;
    uint32_t chips = next_word(&at);
    for (uint32_t i = 0; i < chips && is_within(at, 8, end); i++) {
        if ((next_word(&at) & 0xff) >= chips)
            sim_violation("the DFP has a part for a chip outside its group");
        uint32_t bytes = next_word(&at);
        if (!is_within(at, bytes, end))
            break;
        if (is_weights)
            follow_blocks(at, end);
        else if (bytes % 8)
            sim_violation("a list of registers never ends: it is counted down in eights");
        at += bytes + 4;
    }
    return end;
}

static size_t pixels_of(const sim_flow *flow)
{
    return (size_t)flow->height * (size_t)flow->width * (size_t)flow->z;
}

static int next_number(char **text)
{
    return (int)strtol(*text, text, 10);
}

bool sim_model_read(const char *dfp, sim_model *out_model)
{
    const char *weights = find_program(dfp);
    follow_section(follow_section(weights, true) + 1, false);
    char *text = (char *)weights + FIRST_BLOCK_AT;
    if (strncmp(text, "SIMULATED", 9) != 0)
        return false;
    text += 9;
    *out_model = (sim_model){.chips = next_number(&text)};
    out_model->offset = next_number(&text);
    while (*text++ == '\n') {
        bool is_input = *text == 'i';
        text += 3;
        sim_flow *flow = (is_input ? out_model->inputs : out_model->outputs) + next_number(&text);
        int *fields[] = {&flow->format, &flow->height,   &flow->width,
                         &flow->z,      &flow->channels, &flow->dummy_count};
        for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
            *fields[i] = next_number(&text);
        for (int i = 0; i < flow->dummy_count; i++)
            flow->dummies[i] = next_number(&text);
        flow->first_value = out_model->value_count;
        out_model->value_count += is_input ? pixels_of(flow) * (size_t)flow->channels : 0;
    }
    return true;
}

/* Where the GBF80 block with this channel of this pixel starts. */
static size_t block_offset(const sim_flow *flow, size_t pixel, int channel)
{
    size_t pixel_bytes = (size_t)(flow->channels + flow->dummy_count + 7) / 8 * 10;
    size_t row_pixels = (size_t)flow->width * (size_t)flow->z;
    size_t row_bytes = row_pixels * pixel_bytes;
    if (flow->format == GBF80_ROW_PAD)
        row_bytes = (row_bytes + 3) / 4 * 4;
    return pixel / row_pixels * row_bytes + pixel % row_pixels * pixel_bytes +
           (size_t)channel / 8 * 10;
}

static float read_gbf80(const uint8_t *block, int lane)
{
    int code = 0;
    for (int bit = 0; bit < 9; bit++)
        code |= (block[(9 * lane + bit) / 8] >> (9 * lane + bit) % 8 & 1) << bit;
    /* MxAccl writes a block of zeros with the exponent 0 and its leading ones. */
    float magnitude = block[9] ? ldexpf((float)(code & 0xff), block[9] - 134) : 0;
    return code & 0x100 ? -magnitude : magnitude;
}

static void write_gbf80(uint8_t *block, const float *values)
{
    float largest = 0;
    for (int lane = 0; lane < 8; lane++)
        largest = fmaxf(largest, fabsf(values[lane]));
    memset(block, 0, 10);
    block[9] = largest > 0 ? (uint8_t)(ilogbf(largest) + 127) : 0;
    for (int lane = 0; lane < 8; lane++) {
        int code = (int)ldexpf(fabsf(values[lane]), 134 - block[9]) | (values[lane] < 0) << 8;
        for (int bit = 0; bit < 9; bit++)
            block[(9 * lane + bit) / 8] |= (uint8_t)((code >> bit & 1) << (9 * lane + bit) % 8);
    }
}

void sim_model_take_input(const sim_flow *flow, const uint8_t *frame, float *values)
{
    size_t channels = (size_t)flow->channels;
    size_t count = pixels_of(flow) * channels;
    values += flow->first_value;
    if (flow->format == FLOAT32) {
        memcpy(values, frame, 4 * count);
        return;
    }
    if (flow->format == GBF80) /* copied in whole words, so the padding is read too */
        (void)((const volatile uint8_t *)frame)[(block_offset(flow, pixels_of(flow), 0) - 1) | 3];
    for (size_t i = 0; i < count; i++) {
        int channel = (int)(i % channels);
        if (flow->format == RAW)
            values[i] = frame[i];
        else if (flow->format == BF16)
            memcpy(&values[i], (uint8_t[]){0, 0, frame[2 * i], frame[2 * i + 1]}, 4);
        else
            values[i] = read_gbf80(frame + block_offset(flow, i / channels, channel), channel % 8);
    }
}

static float output_value(const sim_model *model, int flow_id, const float *values, size_t i)
{
    return values[(i + (size_t)flow_id) % model->value_count] + (float)model->offset;
}

static void give_gbf80(const sim_model *model, int flow_id, const float *values, uint8_t *frame)
{
    const sim_flow *flow = &model->outputs[flow_id];
    int channels = flow->channels + flow->dummy_count;
    if (flow->dummy_count || flow->format == GBF80_ROW_PAD) /* these are copied in whole words */
        memset(frame, 0xee, (block_offset(flow, pixels_of(flow), 0) + 3) / 4 * 4);
    for (size_t pixel = 0, i = 0; pixel < pixels_of(flow); pixel++) {
        for (int first = 0, dummy = 0; first < channels; first += 8) {
            float lanes[8] = {0};
            for (int c = first; c < first + 8 && c < channels; c++) {
                bool is_dummy = dummy < flow->dummy_count && flow->dummies[dummy] == c;
                dummy += is_dummy;
                lanes[c % 8] = is_dummy ? DUMMY_VALUE : output_value(model, flow_id, values, i++);
            }
            write_gbf80(frame + block_offset(flow, pixel, first), lanes);
        }
    }
}

void sim_model_give_output(const sim_model *model, int flow_id, const float *values, uint8_t *frame)
{
    const sim_flow *flow = &model->outputs[flow_id];
    if (flow->format == GBF80 || flow->format == GBF80_ROW_PAD) {
        give_gbf80(model, flow_id, values, frame);
        return;
    }
    size_t count = pixels_of(flow) * (size_t)flow->channels;
    if (flow->format == BF16) /* copied in whole words */
        memset(frame, 0xee, (2 * count + 3) / 4 * 4);
    for (size_t i = 0; i < count; i++) {
        float value = output_value(model, flow_id, values, i);
        if (flow->format == RAW)
            frame[i] = (uint8_t)fminf(fmaxf(value, 0), 255);
        else if (flow->format == BF16)
            memcpy(frame + 2 * i, (uint8_t *)&value + 2, 2);
        else
            memcpy(frame + 4 * i, &value, 4); /* the library has dropped any dummies */
    }
}
