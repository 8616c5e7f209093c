#include "match.h"

#include <string.h>
#include <strings.h>

static const char *registry_of(const char *backend)
{
    return strcmp(backend, "hip") == 0          ? "ROCm"
           : strcmp(backend, "level_zero") == 0 ? "SYCL"
                                                : backend;
}

/* The vendor's own API beats Vulkan for the same card. Partitions share an address, so there the
 * number decides. A number alone counts only where an address does not contradict it. */
int match_device(const ggml_candidate *candidates, int count, const char *backend, int device_index,
                 const char *pci)
{
    int best = -1;
    int best_score = 0;
    for (int i = 0; i < count; i++) {
        const ggml_candidate *c = &candidates[i];
        int is_own = strcasecmp(c->registry, registry_of(backend)) == 0;
        int has_number = is_own && c->ordinal == device_index;
        int score = 2 * has_number;
        if (pci && c->pci) /* without the function, where AMD numbers its partitions */
            score = strncasecmp(c->pci, pci, strcspn(pci, ".")) ? 0 : 1 + 2 * is_own + has_number;
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}
