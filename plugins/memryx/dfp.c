#include "dfp.h"

#include "program.h"
#include "shape.h"

#include <accel/tensor.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    OLDEST_VERSION = 3,
    NEWEST_LIKELY_VERSION = 15,
    GENERATION_MX3 = 4,
    /* libmemx keeps sizes in 32 bits, and multiplies them by the length of its queue. */
    MAX_FRAME_VALUES = 1 << 24,
    /* Its reader of version 6 counts them in 8 bits, and never finishes a longer list. */
    MAX_DUMMIES_V6 = 255,
};

#define CUT_SHORT "it is cut short or damaged"

__attribute__((format(printf, 3, 4))) static accel_status
refuse(memryx_dfp *dfp, accel_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(dfp->problem, sizeof dfp->problem, format, arguments);
    va_end(arguments);
    return status;
}

static bool are_dummies_sound(const memryx_port *port, int64_t channels_with_dummies)
{
    if (channels_with_dummies != port->channels + port->dummies.count)
        return false;
    int64_t last = -1;
    for (mxpack_list list = port->dummies; list.count > 0;) {
        int64_t position = mxpack_number(mxpack_next(&list));
        if (position <= last || position >= channels_with_dummies)
            return false;
        last = position;
    }
    return true;
}

/* What is wrong with a port, and whether that is damage; or NULL. */
static const char *check_port(const memryx_dfp *dfp, const memryx_port *port,
                              int64_t channels_with_dummies, accel_status *out_status)
{
    *out_status = ACCEL_ERROR_BAD_FORMAT;
    if (port->number < 0 || port->number >= MEMRYX_MAX_PORTS)
        return "has a number outside 0 to 31";
    if (port->height <= 0 || port->width <= 0 || port->depth <= 0 || port->channels <= 0 ||
        port->channels > UINT32_MAX)
        return "has no valid shape";
    if (port->dummies.count < 0 || !are_dummies_sound(port, channels_with_dummies))
        return "has dummy channels that do not match its shape";

    *out_status = ACCEL_ERROR_UNSUPPORTED;
    /* libmemx would copy four bytes for each value into a queue that has room for one. */
    if (port->has_range)
        return "has a range conversion, which overruns libmemx's queue; compile it without one";
    bool is_gbf80 = port->format == MEMRYX_GBF80 || port->format == MEMRYX_GBF80_PADDED;
    if (!is_gbf80 && port->format != MEMRYX_FLOAT32) {
        if (port->format != MEMRYX_BF16 && port->format != MEMRYX_RAW)
            return "has an unknown frame format";
        if (port->dummies.count)
            return "has high-precision channels, which libmemx carries only as GBF80 or float32";
    }
    if (dfp->version == 6 && port->dummies.count > MAX_DUMMIES_V6)
        return "has more than 255 dummy channels, on which libmemx hangs";
    double pixels = (double)port->height * (double)port->width * (double)port->depth;
    if (pixels * (double)channels_with_dummies > MAX_FRAME_VALUES)
        return "has more than 16,777,216 values in a frame";
    if (dfp->version == 6 &&
        (port->height | port->width | port->depth | channels_with_dummies) >> 16)
        return "has a dimension above 65,535, which libmemx misreads";

    memryx_shape shape;
    if (!memryx_model_shape(port, &shape, NULL, NULL)) {
        *out_status = ACCEL_ERROR_BAD_FORMAT;
        return "has reshapes or transposes that do not fit its shape";
    }
    return shape.rank > ACCEL_MAX_RANK ? "has more than 8 dimensions" : NULL;
}

static accel_status add_port(memryx_dfp *dfp, const memryx_port *port,
                             int64_t channels_with_dummies)
{
    bool is_input = port->is_input;
    memryx_port *ports = is_input ? dfp->inputs : dfp->outputs;
    size_t *count = is_input ? &dfp->input_count : &dfp->output_count;
    accel_status status;
    const char *fault = check_port(dfp, port, channels_with_dummies, &status);
    for (size_t i = 0; !fault && i < *count; i++) {
        status = ACCEL_ERROR_BAD_FORMAT;
        fault = ports[i].number == port->number ? "is listed twice" : NULL;
    }
    if (fault)
        return refuse(dfp, status, "its %s port %" PRId64 " %s", is_input ? "input" : "output",
                      port->number, fault);
    ports[(*count)++] = *port;
    return ACCEL_OK;
}

static accel_status read_program(memryx_dfp *dfp, accel_bytes program)
{
    const char *part = memryx_check_program(program, dfp->chip_count, &dfp->has_program);
    return part ? refuse(dfp, ACCEL_ERROR_BAD_FORMAT, CUT_SHORT " in %s", part) : ACCEL_OK;
}

static accel_status read_port_v5(memryx_dfp *dfp, accel_bytes *data, bool is_input)
{
    uint64_t head = accel_take_little(data, 1);
    if (!(head & 0x80))
        return ACCEL_OK;
    memryx_port port = {.is_input = is_input, .number = (int64_t)(head & 0x7f)};
    accel_take(data, 3); /* its set, chip and model */
    port.name = memryx_take_counted(data, 2);
    port.format = (int64_t)accel_take_little(data, 1);
    if (is_input) {
        port.has_range = accel_take_little(data, 1);
        accel_take(data, 8); /* its shift and scale */
    }
    port.height = (int64_t)accel_take_little(data, 2);
    port.width = (int64_t)accel_take_little(data, 2);
    port.depth = (int64_t)accel_take_little(data, 2);
    port.channels = (int64_t)accel_take_little(data, 4);
    int64_t channels_with_dummies = port.channels;
    uint64_t has_dummies = is_input ? 0 : accel_take_little(data, 1);
    if (has_dummies > 1) /* libmemx would use a list of them that it has not read */
        port.dummies.count = -1;
    if (has_dummies == 1) {
        accel_take(data, 6); /* the same height, width and depth */
        channels_with_dummies = (int64_t)accel_take_little(data, 4);
        uint64_t count = accel_take_little(data, 2);
        port.dummies = (mxpack_list){(int64_t)count, {MXPACK_UINT16, accel_take(data, 2 * count)}};
    }
    return data->start ? add_port(dfp, &port, channels_with_dummies) : ACCEL_OK;
}

static accel_status read_v5(memryx_dfp *dfp, accel_bytes file)
{
    accel_bytes data = memryx_take_counted(&file, 8);
    memryx_take_counted(&data, 1); /* the date */
    memryx_take_counted(&data, 4); /* the models' names */
    memryx_take_counted(&data, 1); /* the compiler's version */
    memryx_take_counted(&data, 4); /* the compiler's arguments */
    dfp->generation = (int64_t)(accel_take_little(&data, 1) & 0x0f);
    dfp->chip_count = (int64_t)accel_take_little(&data, 1);
    accel_take(&data, 2); /* the frequency */
    uint64_t input_count = accel_take_little(&data, 1);
    uint64_t port_count = input_count + accel_take_little(&data, 1);
    for (uint64_t i = 0; i < port_count; i++) {
        accel_status status = read_port_v5(dfp, &data, i < input_count);
        if (status != ACCEL_OK)
            return status;
    }
    return data.start ? read_program(dfp, file) : refuse(dfp, ACCEL_ERROR_BAD_FORMAT, CUT_SHORT);
}

/* libmemx follows a null pointer for any key that it wants and does not find. */
typedef struct key_reader {
    const char *missing;
} key_reader;

static int64_t get_required(key_reader *reader, mxpack_value dictionary, const char *key)
{
    int64_t number = mxpack_number(mxpack_get(dictionary, key));
    if (number < 0 && !reader->missing)
        reader->missing = key;
    return number;
}

/* libmemx refuses a list of any other type. */
static mxpack_list unsigned_items(mxpack_value value)
{
    mxpack_list list = mxpack_items(value);
    uint8_t type = list.next.type;
    bool is_taken = type == MXPACK_UINT8 || type == MXPACK_UINT16 || type == MXPACK_UINT32;
    return is_taken || !list.count ? list : (mxpack_list){.count = -1};
}

static void read_shape(mxpack_value value, memryx_port *port)
{
    mxpack_list shape = unsigned_items(value);
    if (shape.count != 4)
        return;
    port->height = mxpack_number(mxpack_next(&shape));
    port->width = mxpack_number(mxpack_next(&shape));
    port->depth = mxpack_number(mxpack_next(&shape));
    port->channels = mxpack_number(mxpack_next(&shape));
}

static accel_status read_port_v6(memryx_dfp *dfp, key_reader *reader, mxpack_value info,
                                 bool is_input)
{
    memryx_port port = {
        .is_input = is_input, .number = get_required(reader, info, "port"), .info = info};
    if (get_required(reader, info, "active") <= 0)
        return ACCEL_OK;
    get_required(reader, info, "port_set");
    get_required(reader, info, "mpu_id");
    get_required(reader, info, "model_index");
    port.name = mxpack_bytes(mxpack_get(info, "layer_name"));
    port.format = get_required(reader, mxpack_get(info, "packing_format"), "as_int");
    read_shape(mxpack_get(info, "mxa_shape"), &port);

    memryx_port with_dummies = port;
    mxpack_value extra = mxpack_get(info, is_input ? "range_convert" : "hpoc");
    bool enabled = get_required(reader, extra, "enabled") > 0;
    if (enabled && is_input) {
        port.has_range = true;
    } else if (enabled) {
        with_dummies.channels = 0;
        read_shape(mxpack_get(extra, "shape"), &with_dummies);
        port.dummies = unsigned_items(mxpack_get(extra, "channels"));
    }
    return reader->missing ? ACCEL_OK : add_port(dfp, &port, with_dummies.channels);
}

static accel_status read_ports_v6(memryx_dfp *dfp, key_reader *reader, mxpack_value top,
                                  bool is_input)
{
    const char *key = is_input ? "inport_info" : "outport_info";
    mxpack_list ports = mxpack_items(mxpack_get(top, key));
    int64_t count = get_required(reader, top, is_input ? "num_inports" : "num_outports");
    if (!reader->missing && (count != ports.count || count > UINT8_MAX))
        reader->missing = key;
    accel_status status = ACCEL_OK;
    while (status == ACCEL_OK && !reader->missing && ports.count > 0)
        status = read_port_v6(dfp, reader, mxpack_next(&ports), is_input);
    return status;
}

static accel_status read_v6(memryx_dfp *dfp, accel_bytes file)
{
    mxpack_value top = mxpack_open(file);
    if (!top.data.start)
        return refuse(dfp, ACCEL_ERROR_BAD_FORMAT, CUT_SHORT);
    key_reader reader = {0};
    mxpack_value target = mxpack_get(top, "sim_meta");
    dfp->generation = get_required(&reader, target, "intgen");
    dfp->chip_count = get_required(&reader, target, "num_mpus");
    dfp->balances_groups = mxpack_number(mxpack_get(top, "use_multigroup_loadbalance")) > 0;
    accel_status status = read_ports_v6(dfp, &reader, top, true);
    if (status == ACCEL_OK)
        status = read_ports_v6(dfp, &reader, top, false);
    if (status != ACCEL_OK)
        return status;
    if (reader.missing)
        return refuse(dfp, ACCEL_ERROR_BAD_FORMAT, "it is damaged: it has no valid \"%s\"",
                      reader.missing);
    return read_program(dfp, mxpack_bytes(mxpack_get(top, "hw_dfp")));
}

bool memryx_dfp_recognize(const uint8_t *data, size_t bytes)
{
    accel_bytes file = {data, bytes};
    uint64_t version = accel_take_little(&file, bytes < 8 ? bytes : 8);
    return version >= OLDEST_VERSION && version <= NEWEST_LIKELY_VERSION;
}

accel_status memryx_dfp_read(const uint8_t *data, size_t bytes, memryx_dfp *out_dfp)
{
    memryx_dfp *dfp = memset(out_dfp, 0, sizeof *out_dfp);
    if (!memryx_dfp_recognize(data, bytes))
        return refuse(dfp, ACCEL_ERROR_BAD_FORMAT, "it is not a DFP file");
    accel_bytes file = {data, bytes};
    dfp->version = (int64_t)accel_take_little(&file, 8);
    if (!file.start)
        return refuse(dfp, ACCEL_ERROR_BAD_FORMAT, CUT_SHORT);
    if (dfp->version != 5 && dfp->version != 6)
        return refuse(dfp, ACCEL_ERROR_BAD_FORMAT,
                      "it is a DFP of version %" PRId64 ", and only 5 and 6 can be read",
                      dfp->version);
    accel_status status = dfp->version == 5 ? read_v5(dfp, file) : read_v6(dfp, file);
    if (status == ACCEL_OK && (!dfp->input_count || !dfp->output_count || !dfp->chip_count))
        return refuse(dfp, ACCEL_ERROR_BAD_FORMAT, "it has no input, no output or no chip");
    for (size_t i = 0; status == ACCEL_OK && i < dfp->output_count; i++)
        if (dfp->outputs[i].number >= (int64_t)dfp->output_count)
            return refuse(dfp, ACCEL_ERROR_UNSUPPORTED,
                          "its output ports are numbered with a gap, on which libmemx crashes");
    return status;
}

accel_status memryx_dfp_fit(memryx_dfp *dfp, int64_t chip_count)
{
    int64_t needed = dfp->chip_count;
    if (dfp->generation != GENERATION_MX3)
        return refuse(dfp, ACCEL_ERROR_INCOMPATIBLE,
                      "it is compiled for another chip (generation %" PRId64 "; the MX3 is 4)",
                      dfp->generation);
    if (chip_count >= 0 && needed > chip_count)
        return refuse(dfp, ACCEL_ERROR_INCOMPATIBLE,
                      "it needs %" PRId64 " chips, and the module has %" PRId64
                      "; compile it with --num_chips %" PRId64,
                      needed, chip_count, chip_count);
    if (needed > MEMRYX_MAX_CHIPS || (needed > 4 && needed % 4))
        return refuse(
            dfp, ACCEL_ERROR_INCOMPATIBLE,
            "it needs %" PRId64 " chips, and a module chains only 1, 2, 3, 4, 8, 12 or 16", needed);
    return ACCEL_OK;
}
