#include "model.h"

#include <stdio.h>

int model_device_count(void)
{
    int count = sim_count(PROFILE, "device");
    return count < MAX_DEVICES ? count : MAX_DEVICES;
}

long long model_number(int device, const char *key)
{
    return sim_number(PROFILE, "device", device, key, ABSENT);
}

bool model_flag(int device, const char *key)
{
    return model_number(device, key) > 0;
}

const char *model_text(int device, const char *key)
{
    return sim_text(PROFILE, "device", device, key, "");
}

bool model_is_instance(int device)
{
    return model_number(device, "parent") != ABSENT;
}

int model_card_of(int device)
{
    return model_is_instance(device) ? (int)model_number(device, "parent") : device;
}

int model_instance(int card, int nth)
{
    int count = model_device_count();
    for (int device = 0; device < count; device++)
        if (model_number(device, "parent") == card && nth-- == 0)
            return device;
    return ABSENT;
}

pci_address model_parse_address(const char *text)
{
    pci_address address = {0};
    if (sscanf(text, "%x:%x:%x", &address.domain, &address.bus, &address.device) != 3)
        sim_violation("the profile has a bad PCI address: %s", text);
    return address;
}

void model_touch(int device)
{
    if (!model_flag(model_card_of(device), "touchy"))
        return;
    char name[32];
    snprintf(name, sizeof name, "start-card%d", model_card_of(device));
    sim_enter(name, &(long long){0});
}
