/* A table starts with the distance back to its list of fields, which has its own size, the table's,
 * and each field's place. A field that is not a number holds the distance forward to a table or to
 * a vector, which starts with its length. All is little-endian. */
#include <accel/sdk/flat.h>

enum {
    WORD = 4
};

static uint64_t number_at(accel_bytes bytes, uint64_t at, size_t size_bytes)
{
    accel_bytes digits = accel_slice(bytes, at, size_bytes);
    return accel_little_endian(digits.start, digits.size);
}

static accel_flat follow(accel_bytes file, uint64_t at)
{
    uint64_t distance = number_at(file, at, WORD);
    return distance ? (accel_flat){file, at + distance} : (accel_flat){0};
}

/* Past the end if the table lacks the field. */
static uint64_t place_of(accel_flat table, size_t field)
{
    uint64_t list = table.at - (uint64_t)(int64_t)(int32_t)number_at(table.file, table.at, WORD);
    uint64_t slot = WORD + 2 * field;
    bool is_listed = slot + 2 <= number_at(table.file, list, 2);
    uint64_t place = is_listed ? number_at(table.file, list + slot, 2) : 0;
    return place ? table.at + place : table.file.size;
}

accel_flat accel_flat_root(accel_bytes file)
{
    return follow(file, 0);
}

uint64_t accel_flat_number(accel_flat table, size_t field, size_t size_bytes)
{
    return number_at(table.file, place_of(table, field), size_bytes);
}

accel_flat accel_flat_child(accel_flat table, size_t field)
{
    return follow(table.file, place_of(table, field));
}

accel_bytes accel_flat_vector(accel_flat table, size_t field, size_t item_bytes)
{
    accel_flat vector = accel_flat_child(table, field);
    return accel_slice(vector.file, vector.at + WORD,
                       number_at(vector.file, vector.at, WORD) * item_bytes);
}

size_t accel_flat_length(accel_flat table, size_t field)
{
    return accel_flat_vector(table, field, WORD).size / WORD;
}

accel_flat accel_flat_item(accel_flat table, size_t field, uint64_t position)
{
    if (position >= accel_flat_length(table, field))
        return (accel_flat){0};
    return follow(table.file, accel_flat_child(table, field).at + WORD + position * WORD);
}
