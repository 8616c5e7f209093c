/* amdgpu has two pools: VRAM, which on an APU is what the firmware set aside, and GTT, which is
 * borrowed from the host. Compute allocations come from one of them, whose size is KFD's bank. */
#include "backend.h"

#include <string.h>

static int64_t read_pool_total(const accel_host *host, const accel_entry *entry, const char *pool)
{
    int64_t bytes =
        host->read_number(host, 10, HIP_CARD_FILE("mem_info_%s_total"), entry->pci, pool);
    return bytes > 0 ? bytes : ACCEL_UNKNOWN;
}

static void set_total(const accel_host *host, const accel_entry *entry, int64_t bytes,
                      const char *source)
{
    if (bytes == ACCEL_UNKNOWN)
        return;
    host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES, bytes);
    host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, source);
}

/* amdgpu names the maker of the memory chips only on a card that has its own. For an APU, the
 * file is missing or, in older kernels, says "unknown". */
static void recognise_discrete_card(const accel_host *host, const accel_entry *entry)
{
    if (entry->integrated != ACCEL_UNKNOWN)
        return;
    const char *maker = host->read_text(host, HIP_CARD_FILE("mem_info_vram_vendor"), entry->pci);
    if (maker && strcmp(maker, "unknown") != 0)
        host->set_number(entry, ACCEL_FIELD_INTEGRATED, 0);
}

void hip_describe_memory(const accel_host *host, const accel_entry *entry, int64_t bank_bytes)
{
    if (entry->partition != ACCEL_UNKNOWN) {
        set_total(host, entry, bank_bytes, "kfd"); /* amdgpu's files describe the whole card */
        return;
    }
    int64_t vram_bytes = read_pool_total(host, entry, "vram");
    int64_t gtt_bytes = read_pool_total(host, entry, "gtt");
    /* Since Linux 6.10, an APU can compute in GTT. No discrete card does, so a bank that outgrows
     * VRAM and is the size of GTT marks an APU that is too new for the tables. */
    if (vram_bytes != ACCEL_UNKNOWN && bank_bytes > vram_bytes && bank_bytes == gtt_bytes)
        host->set_number(entry, ACCEL_FIELD_INTEGRATED, 1);
    recognise_discrete_card(host, entry);

    bool in_gtt = false;
    if (entry->integrated == 1) {
        in_gtt = (bank_bytes != ACCEL_UNKNOWN ? bank_bytes : gtt_bytes) > vram_bytes;
        host->set_number(entry, ACCEL_FIELD_MEMORY_DEDICATED_BYTES, vram_bytes);
        host->set_number(entry, ACCEL_FIELD_MEMORY_SHARED_BYTES, gtt_bytes);
    }
    if (bank_bytes != ACCEL_UNKNOWN)
        set_total(host, entry, bank_bytes, "kfd");
    else
        set_total(host, entry, in_gtt ? gtt_bytes : vram_bytes, "amdgpu");
    if (entry->memory_total_bytes != ACCEL_UNKNOWN)
        host->set_property(entry, HIP_MEMORY_POOL, in_gtt ? "gtt" : "vram");
    if (entry->suspended != 1)
        hip_read_free_memory(host, entry);
}

void hip_set_used_memory(const accel_host *host, const accel_entry *entry, int64_t used_bytes)
{
    int64_t total_bytes = entry->memory_total_bytes;
    int64_t free_bytes = ACCEL_UNKNOWN;
    if (total_bytes != ACCEL_UNKNOWN && used_bytes >= 0)
        free_bytes = used_bytes < total_bytes ? total_bytes - used_bytes : 0;
    host->set_number(entry, ACCEL_FIELD_MEMORY_FREE_BYTES, free_bytes);
}

void hip_read_free_memory(const accel_host *host, const accel_entry *entry)
{
    const char *pool = host->property(entry, HIP_MEMORY_POOL);
    if (!pool)
        return;
    hip_set_used_memory(
        host, entry,
        host->read_number(host, 10, HIP_CARD_FILE("mem_info_%s_used"), entry->pci, pool));
    if (strcmp(pool, "gtt") != 0)
        return;
    /* GTT is only a limit: its pages come from what the host's own programs have left. */
    int64_t available_bytes =
        accel_meminfo_bytes(host, host->read_text(host, "/proc/meminfo"), "MemAvailable");
    if (available_bytes != ACCEL_UNKNOWN && available_bytes < entry->memory_free_bytes)
        host->set_number(entry, ACCEL_FIELD_MEMORY_FREE_BYTES, available_bytes);
}
