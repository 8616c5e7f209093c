#include "module.h"

const accel_unpack_table *accel_unpack_entry(void)
{
    static const accel_unpack_table table = {
        .struct_size = sizeof table,
        .decompress = unpack_decompress,
        .forget = unpack_forget,
        .open = unpack_open,
        .next = unpack_next,
        .read = unpack_read,
        .error = unpack_error,
        .close = unpack_close,
    };
    return &table;
}
