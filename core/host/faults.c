/* An entry's faults, kept in the order that decides its state. */
#include "host/entry.h"
#include "host/journal.h"

static int rank_of(const accel_reason *fault)
{
    return ax_equal(fault->code, "device-lost") ? 0 : fault->state;
}

bool ax_fault_outranks(const accel_reason *a, const accel_reason *b)
{
    return rank_of(a) < rank_of(b);
}

static void settle_state(accel_device_info *info)
{
    info->reason = info->fault_count ? info->faults[0] : NULL;
    info->state = info->reason ? info->reason->state : ACCEL_STATE_READY;
}

static const char *sentence(ax_arena *arena, const char *text, const char *otherwise)
{
    text = ax_escaped(arena, text, AX_MAX_SENTENCE_BYTES);
    return text ? text : otherwise;
}

void ax_add_fault(const accel_entry *entry, accel_state state, const char *code,
                  const char *message, const char *remedy)
{
    ax_arena *arena = &ax_entry_of(entry)->backend->scan->arena;
    accel_device_info *info = &ax_entry_of(entry)->info;
    accel_reason *fault = ax_alloc(arena, 1, sizeof *fault);
    if (!fault || state == ACCEL_STATE_READY || info->fault_count >= AX_MAX_LIST_ITEMS)
        return;
    fault->struct_size = sizeof *fault;
    fault->state = state > 0 && state <= ACCEL_STATE_UNKNOWN ? state : ACCEL_STATE_FAILED;
    fault->code = sentence(arena, code, "unspecified");
    fault->message = sentence(arena, message, fault->code);
    fault->remedy = sentence(arena, remedy, "The plugin offers no remedy.");
    for (size_t i = 0; i < info->fault_count; i++)
        if (ax_equal(info->faults[i]->code, fault->code))
            return;

    AX_APPEND(arena, info->faults, info->fault_count, fault);
    const accel_reason **faults = (const accel_reason **)info->faults;
    for (size_t i = info->fault_count; i > 1 && rank_of(faults[i - 2]) > rank_of(faults[i - 1]);) {
        const accel_reason *earlier = faults[--i - 1];
        faults[i - 1] = faults[i];
        faults[i] = earlier;
    }
    settle_state(info);
    AX_JOURNAL(entry, AX_OP_FAULT, accel_state_name(fault->state), fault->code, fault->message,
               fault->remedy);
}

void ax_remove_fault(const accel_entry *entry, const char *code)
{
    accel_device_info *info = &ax_entry_of(entry)->info;
    for (size_t i = info->fault_count; i--;)
        if (ax_equal(info->faults[i]->code, code))
            ax_remove(info->faults, &info->fault_count, i);
    settle_state(info);
    AX_JOURNAL(entry, AX_OP_UNFAULT, code);
}

bool ax_has_fault(const accel_entry *entry, accel_state state)
{
    for (size_t i = 0; i < entry->fault_count; i++)
        if (entry->faults[i]->state == state)
            return true;
    return false;
}
