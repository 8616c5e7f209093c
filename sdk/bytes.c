#include <accel/sdk/bytes.h>

accel_bytes accel_slice(accel_bytes whole, uint64_t offset, uint64_t size_bytes)
{
    if (!whole.start || !accel_lies_within(offset, size_bytes, whole.size))
        return (accel_bytes){0};
    return (accel_bytes){whole.start + offset, (size_t)size_bytes};
}

accel_bytes accel_take(accel_bytes *from, uint64_t size_bytes)
{
    accel_bytes taken = accel_slice(*from, 0, size_bytes);
    *from = accel_slice(*from, size_bytes, from->size - taken.size);
    return taken;
}

uint64_t accel_take_little(accel_bytes *from, size_t size_bytes)
{
    accel_bytes digits = accel_take(from, size_bytes);
    return accel_little_endian(digits.start, digits.size);
}

uint64_t accel_take_big(accel_bytes *from, size_t size_bytes)
{
    accel_bytes digits = accel_take(from, size_bytes);
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value << 8 | digits.start[i];
    return value;
}

uint64_t accel_take_varint(accel_bytes *from)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && from->size; shift += 7) {
        uint8_t byte = *from->start++;
        from->size--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *from = (accel_bytes){0};
    return 0;
}

bool accel_take_field(accel_bytes *message, accel_wire_field *out_field)
{
    if (!message->size)
        return false;
    uint64_t tag = accel_take_varint(message);
    int type = (int)(tag & 7);
    *out_field = (accel_wire_field){.number = tag >> 3, .type = type};
    if (type == ACCEL_WIRE_VARINT)
        out_field->value = accel_take_varint(message);
    else if (type == ACCEL_WIRE_BYTES)
        out_field->content = accel_take(message, accel_take_varint(message));
    else if (type == ACCEL_WIRE_FIXED64 || type == ACCEL_WIRE_FIXED32)
        out_field->value = accel_take_little(message, type == ACCEL_WIRE_FIXED64 ? 8 : 4);
    else
        out_field->number = 0;
    if (!out_field->number)
        *message = (accel_bytes){0};
    return message->start != NULL;
}
