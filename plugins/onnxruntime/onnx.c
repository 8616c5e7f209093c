/* What an ONNX file shows without the runtime: the outer fields of its ModelProto. */
#include "backend.h"

#include <string.h>

/* A protobuf tag is a field's number times 8, plus its wire type. */
enum {
    TAG_IR_VERSION = 1 * 8 + ACCEL_WIRE_VARINT,
    TAG_PRODUCER_NAME = 2 * 8 + ACCEL_WIRE_BYTES,
    TAG_MODEL_VERSION = 5 * 8 + ACCEL_WIRE_VARINT,
    TAG_GRAPH = 7 * 8 + ACCEL_WIRE_BYTES,
    TAG_OPSET_IMPORT = 8 * 8 + ACCEL_WIRE_BYTES,
    MAX_IR_VERSION = 63,
};

/* The format has no magic number, but every writer puts the fields in order. */
bool ort_recognize(const accel_model_file *file)
{
    if (file->bytes < 3 || file->data[0] != TAG_IR_VERSION || file->data[1] == 0 ||
        file->data[1] > MAX_IR_VERSION)
        return false;
    uint8_t tag = file->data[2];
    return tag == TAG_MODEL_VERSION ||
           (tag >= TAG_PRODUCER_NAME && tag <= TAG_OPSET_IMPORT && tag % 8 == ACCEL_WIRE_BYTES);
}

accel_status ort_check_file(const accel_host *host, const accel_device_info *info,
                            const accel_model_file *file)
{
    (void)info;
    bool has_graph = false;
    bool has_opset = false;
    accel_bytes rest = {file->data, file->bytes};
    size_t at = 0;
    for (accel_wire_field field; accel_take_field(&rest, &field); at = file->bytes - rest.size) {
        uint64_t tag = field.number * 8 + (uint64_t)field.type;
        has_graph |= tag == TAG_GRAPH;
        has_opset |= tag == TAG_OPSET_IMPORT;
    }
    if (!rest.start)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                          "it is cut short or damaged: the field at byte %zu of %zu is not whole",
                          at, file->bytes);
    if (!has_graph || !has_opset)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "it is cut short or damaged: it has no %s",
                          has_graph ? "operator set" : "graph");
    return ACCEL_OK;
}

bool ort_sizes_follow_data(const accel_model_file *file)
{
    /* Each is a node's op_type field: its tag, its length and its text. */
    static const char *const fields[] = {"\042\021NonMaxSuppression", "\042\007NonZero",
                                         "\042\010Compress", "\042\006Unique"};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(fields); i++)
        if (memmem(file->data, file->bytes, fields[i], strlen(fields[i])))
            return true;
    return false;
}
