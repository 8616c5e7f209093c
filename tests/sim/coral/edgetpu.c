#include "delegate.h"
#include "sim.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DEVICES = 16
};

enum edgetpu_device_type {
    EDGETPU_APEX_PCI,
    EDGETPU_APEX_USB,
};

struct edgetpu_device {
    enum edgetpu_device_type type;
    const char *path;
};

struct edgetpu_option {
    const char *name;
    const char *value;
};

/* The delegates of one process take turns on a device. */
static struct {
    pthread_mutex_t lock;
    long long frames;
    int delegates;
} devices[MAX_DEVICES];

/* A TfLiteExternalContext, with no Refresh. */
static void *external_context[2];

static long long number(int device, const char *key, long long fallback)
{
    return sim_number("coral", "device", device, key, fallback);
}

static const char *path_of(int device)
{
    return sim_text("coral", "device", device, "path", "");
}

static bool fails(const char *function)
{
    long long code = 0;
    return sim_enter(function, &code);
}

/* While libusb has claimed the interface, its driver is usbfs. False if it was claimed already. */
static bool set_usb_claim(int device, bool is_claimed)
{
    char path[128];
    int length = snprintf(path, sizeof path, "%s:1.0", path_of(device));
    mkdir(path, 0755);
    snprintf(path + length, sizeof path - (size_t)length, "/driver");
    return (is_claimed ? symlink("/sys/bus/usb/drivers/usbfs", path) : unlink(path)) == 0;
}

const char *edgetpu_version(void)
{
    if (number(0, "runtime", 14) == 13)
        return "BuildLabel(COMPILER=6.3.0,DATE=Jul 27 2020), RuntimeVersion(13)";
    return fails(__func__) ? "" : "BuildLabel(COMPILER=6.3.0,DATE=Jul 9 2021), RuntimeVersion(14)";
}

/* In the order of readdir, which here is backwards. */
struct edgetpu_device *edgetpu_list_devices(size_t *num_devices)
{
    int count = fails(__func__) ? 0 : sim_count("coral", "device");
    struct edgetpu_device *list = count ? calloc((size_t)count, sizeof *list) : NULL;
    *num_devices = 0;
    for (int i = count - 1; i >= 0; i--) {
        if (sim_is_down("coral", i)) /* which is to be unplugged */
            continue;
        list[(*num_devices)++] = (struct edgetpu_device){number(i, "type", 0), path_of(i)};
        if (number(i, "type", 0) == EDGETPU_APEX_USB && number(i, "taken_by", 0))
            set_usb_claim(i, true);
    }
    return list;
}

void edgetpu_free_devices(struct edgetpu_device *dev)
{
    free(dev);
}

bool execute(int device)
{
    pthread_mutex_lock(&devices[device].lock);
    bool is_alive = devices[device].frames++ < number(device, "die_after", INT64_MAX);
    usleep((useconds_t)number(device, "frame_us", 0));
    pthread_mutex_unlock(&devices[device].lock);
    return is_alive && !sim_is_down("coral", device);
}

static void set_attribute(int device, const char *name, long long value)
{
    char path[128];
    snprintf(path, sizeof path, "/sys/class/apex%s/%s", strrchr(path_of(device), '/'), name);
    FILE *file = fopen(path, "r+e");
    if (!file)
        abort();
    fprintf(file, "%lld\n", value);
    fclose(file);
}

static bool is_taken(int device)
{
    if (number(device, "type", 0) == EDGETPU_APEX_USB) {
        if (devices[device].delegates || set_usb_claim(device, true))
            return false;
        sim_violation("%s was reset under the process that has it", path_of(device));
        return true;
    }
    long long owner = number(device, "taken_by", 0);
    if (owner) {
        set_attribute(device, "is_device_owned", 1);
        set_attribute(device, "device_owner", owner);
    }
    return owner != 0;
}

void *edgetpu_create_delegate(enum edgetpu_device_type type, const char *name,
                              const struct edgetpu_option *options, size_t num_options)
{
    if (!name || !*name) {
        sim_violation("with no name, libedgetpu takes any device, or aborts if there are options");
        return NULL;
    }
    for (size_t i = 0; i < num_options; i++) {
        const char *value = options[i].value;
        if (strcmp(options[i].name, "Performance") != 0 || !strstr("Low Medium High Max", value))
            sim_violation("libedgetpu has no %s=%s", options[i].name, value);
        fails(value); /* which puts it among the calls */
    }
    int device = sim_count("coral", "device") - 1;
    while (device >= 0 && (number(device, "type", 0) != type || strcmp(path_of(device), name) != 0))
        device--;
    if (fails(__func__) || device < 0)
        return NULL;
    pthread_mutex_lock(&devices[device].lock);
    bool opens = !is_taken(device);
    devices[device].delegates += opens;
    pthread_mutex_unlock(&devices[device].lock);
    if (!opens)
        return NULL;
    delegate *own = malloc(sizeof *own);
    *own =
        (delegate){.data = external_context, .prepare = take_nodes, .flags = 1, .device = device};
    return own;
}

void edgetpu_free_delegate(delegate *own)
{
    fails(__func__);
    if (own->users)
        sim_violation("a delegate was freed before its interpreter");
    pthread_mutex_lock(&devices[own->device].lock);
    if (--devices[own->device].delegates == 0 && number(own->device, "type", 0) == EDGETPU_APEX_USB)
        set_usb_claim(own->device, false);
    pthread_mutex_unlock(&devices[own->device].lock);
    free(own);
}
