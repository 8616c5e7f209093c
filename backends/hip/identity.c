#include "identity.h"

#include "kfd.h"

#include <stdio.h>
#include <string.h>

/* Only the text has the function, but the properties do for a library that will not give it. */
static const char *ask_pci(const accel_host *host, const hip_library *hip, int device,
                           const hip_properties *properties)
{
    char text[64] = "";
    unsigned domain;
    unsigned bus;
    unsigned slot;
    unsigned function;
    if (hip->hipDeviceGetPCIBusId &&
        hip->hipDeviceGetPCIBusId(text, sizeof text - 1, device) == hipSuccess &&
        sscanf(text, "%x:%x:%x.%1x", &domain, &bus, &slot, &function) == 4)
        return accel_format_pci(host, domain, bus, slot, function);
    if (!properties)
        return NULL;
    return accel_format_pci(host, (unsigned)properties->pci_domain, (unsigned)properties->pci_bus,
                            (unsigned)properties->pci_device, 0);
}

/* The 16 bytes are text: KFD's unique_id in hex, or "XX" for none. */
static const char *ask_uuid(const accel_host *host, const hip_library *hip, int device)
{
    hipUUID uuid = {{0}};
    if (!hip->hipDeviceGetUuid || hip->hipDeviceGetUuid(&uuid, device) != hipSuccess)
        return NULL;
    const char *digits = host->format(host, "%.16s", uuid.bytes);
    return strlen(digits) == sizeof uuid.bytes ? hip_kfd_uuid(host, digits, 16) : NULL;
}

hip_identity hip_ask_identity(const accel_host *host, const hip_library *hip, int device,
                              const hip_properties *properties)
{
    return (hip_identity){device, ask_pci(host, hip, device, properties),
                          ask_uuid(host, hip, device)};
}

int hip_function_of(const char *pci)
{
    return pci[strlen(pci) - 1] - '0';
}

int hip_kfd_function_of(const accel_entry *entry)
{
    return hip_function_of(entry->pci) | (entry->partition > 0 ? entry->partition : 0);
}
