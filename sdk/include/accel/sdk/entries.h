/* Telling entries apart, and their numbers. Any text here may be NULL, which is unknown and equals
 * nothing. accel_format_pci and accel_format_uuid make the texts from a runtime's numbers. */
#ifndef ACCEL_SDK_ENTRIES_H
#define ACCEL_SDK_ENTRIES_H

#include <accel/plugin/runtime.h>

ACCEL_BEGIN_C

bool accel_same_text(const char *a, const char *b);
bool accel_starts_with(const char *text, const char *prefix);

/* What follows "GPU-" or "MIG-" in uuid, or all of it if it has neither. */
const char *accel_bare_uuid(const char *uuid);
/* Whether two UUIDs are equal but for that prefix and for case. */
bool accel_same_uuid(const char *a, const char *b);
/* Whether entry has a UUID that no other entry of this plugin has, so that a mask can name it. */
bool accel_has_unique_uuid(const accel_host *host, const accel_entry *entry);

/* Whether two PCI addresses, as accel_format_pci writes them, differ at most in their function. */
bool accel_same_slot(const char *a, const char *b);

/* This plugin's first entry whose property key has that value, or NULL. */
const accel_entry *accel_find_entry(const accel_host *host, const char *key, const char *value);

/* A property that is a decimal number; else ACCEL_UNKNOWN. Setting a negative one removes it. */
int64_t accel_number_property(const accel_host *host, const accel_entry *entry, const char *key);
void accel_set_number_property(const accel_host *host, const accel_entry *entry, const char *key,
                               int64_t value);

/* host->set_number, but only of a positive value: runtimes give 0 for what they do not know. */
void accel_set_amount(const accel_host *host, const accel_entry *entry, accel_field field,
                      int64_t value);

/* Whether entry has its driver and this process may open its nodes. */
bool accel_is_reachable(const accel_host *host, const accel_entry *entry);

/* Gives the entries that have their driver a group_id, from 0, in the order of their making. */
void accel_count_groups(const accel_host *host);

ACCEL_END_C

#endif
