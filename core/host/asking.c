/* The service by which a probe says which device it is about to ask. */
#include "host/asking.h"

#include "host/entry.h"
#include "host/journal.h"
#include "os/child.h"

void ax_add_probe_fault(const accel_entry *entry, accel_probe_result result, const char *message)
{
    if (result == ACCEL_PROBE_TIMEOUT)
        ax_add_fault(entry, ACCEL_STATE_FAILED, "probe-timeout", message,
                     "Look in the kernel log (dmesg) for a hung device. If the driver is only "
                     "slow, raise ACCEL_PROBE_TIMEOUT.");
    else
        ax_add_fault(entry, ACCEL_STATE_FAILED, "probe-crash", message,
                     "Look in the kernel log (dmesg), and check that the vendor's libraries match "
                     "its kernel driver.");
}

static bool has_probe_fault(const accel_entry *entry)
{
    for (size_t i = 0; i < entry->fault_count; i++)
        if (ax_equal(entry->faults[i]->code, "probe-timeout") ||
            ax_equal(entry->faults[i]->code, "probe-crash"))
            return true;
    return false;
}

bool ax_ask_about(const accel_host *host, const accel_entry *entry)
{
    ax_backend *backend = ax_backend_of(host);
    const char *key = entry ? ax_entry_of(entry)->key : NULL;
    for (size_t i = 0; entry && i < backend->skip_count; i++)
        if (ax_equal(backend->skips[i]->key, key))
            ax_add_probe_fault(entry, backend->skips[i]->result, backend->skips[i]->message);
    bool may_ask = !entry || !has_probe_fault(entry);
    if (backend->scan->in_helper && backend->journal) {
        AX_WRITE_RECORD(backend->journal, AX_OP_ASKING, may_ask ? key : NULL);
        ax_child_send(backend->journal);
    }
    return may_ask;
}
