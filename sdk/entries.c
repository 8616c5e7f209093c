#include <accel/sdk/entries.h>
#include <strings.h>

bool accel_same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool accel_starts_with(const char *text, const char *prefix)
{
    return text && prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *accel_bare_uuid(const char *uuid)
{
    bool is_marked = accel_starts_with(uuid, "GPU-") || accel_starts_with(uuid, "MIG-");
    return is_marked ? uuid + strlen("GPU-") : uuid;
}

bool accel_same_uuid(const char *a, const char *b)
{
    return a && b && strcasecmp(accel_bare_uuid(a), accel_bare_uuid(b)) == 0;
}

bool accel_has_unique_uuid(const accel_host *host, const accel_entry *entry)
{
    const accel_entry *other;
    for (size_t i = 0; (other = host->entry_at(host, i)); i++)
        if (other != entry && accel_same_uuid(other->uuid, entry->uuid))
            return false;
    return entry->uuid != NULL;
}

bool accel_same_slot(const char *a, const char *b)
{
    return a && b && strncmp(a, b, strcspn(a, ".") + 1) == 0;
}

const accel_entry *accel_find_entry(const accel_host *host, const char *key, const char *value)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (accel_same_text(host->property(entry, key), value))
            break;
    return entry;
}

int64_t accel_number_property(const accel_host *host, const accel_entry *entry, const char *key)
{
    return host->parse_number(host->property(entry, key), 10);
}

void accel_set_number_property(const accel_host *host, const accel_entry *entry, const char *key,
                               int64_t value)
{
    host->set_property(entry, key, value < 0 ? NULL : host->format(host, "%lld", (long long)value));
}

void accel_set_amount(const accel_host *host, const accel_entry *entry, accel_field field,
                      int64_t value)
{
    if (value > 0)
        host->set_number(entry, field, value);
}

bool accel_is_reachable(const accel_host *host, const accel_entry *entry)
{
    return !host->has_fault(entry, ACCEL_STATE_NO_DRIVER) &&
           !host->has_fault(entry, ACCEL_STATE_NO_ACCESS);
}

void accel_count_groups(const accel_host *host)
{
    int64_t next = 0;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (!host->has_fault(entry, ACCEL_STATE_NO_DRIVER))
            host->set_number(entry, ACCEL_FIELD_GROUP_ID, next++);
}
