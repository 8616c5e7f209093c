/* Lists products that are known by their PCI ids, and then the rest of the kernel's accel class. */
#include "backend.h"

#include <string.h>

#define CLASS "/sys/class/accel"

/* The ids are those that each vendor's driver binds. */
static const accel_product deepx_products[] = {
    {0x0000, "DeepX NPU", NULL},   {0x0100, "DeepX DX-M1", NULL},  {0x0110, "DeepX DX-M1M", NULL},
    {0x0101, "DeepX DX-H1", NULL}, {0x0111, "DeepX DX-H1M", NULL}, {0},
};
static const accel_product axelera_products[] = {
    {0x1100, "Axelera Metis", NULL},
    {0x11aa, "Axelera Metis", NULL},
    {0x0001, "Axelera Europa", NULL},
    {0},
};
#define XDNA "AMD XDNA NPU"
static const accel_product amd_products[] = {
    {0x1502, XDNA, NULL}, {0x17f0, XDNA, NULL}, {0x17f1, XDNA, NULL},
    {0x17f2, XDNA, NULL}, {0x17f3, XDNA, NULL}, {0x1b0a, XDNA, NULL},
    {0x1b0b, XDNA, NULL}, {0x1b0c, XDNA, NULL}, {0},
};

typedef struct maker {
    const char *vendor;
    const char *brand;
    int32_t pci_vendor_id; /* 0 if its accelerators are not on PCI */
    int32_t integrated;
    const char *driver;
    /* Only where a device can be recognised without its driver: */
    const accel_product *products;
    const char *install;
} maker;

static const maker makers[] = {
    {"deepx", "DeepX", 0x1ff4, 0, "dx_dma_pcie", deepx_products,
     "Install DeepX's driver, whose modules are dx_dma and dxrt_driver."},
    {"axelera", "Axelera", 0x1f9d, 0, "axl", axelera_products, "Install Axelera's PCIe driver."},
    {"amd", "AMD", 0x1022, 1, "amdxdna", amd_products,
     "Use Linux 6.14 or later, or install AMD's xdna-driver."},
    {"intel", "Intel", 0x8086, 1, "intel_vpu", NULL, NULL},
    {"habana", "Habana", 0x1da3, 0, "habanalabs", NULL, NULL},
    {"qualcomm", "Qualcomm", 0x17cb, 0, "qaic", NULL, NULL},
    {"rockchip", "Rockchip", 0, 1, "rocket", NULL, NULL},
};

const char *const generic_vendors[] = {"deepx",  "axelera",  "amd",      "intel",
                                       "habana", "qualcomm", "rockchip", NULL};
_Static_assert(ACCEL_LENGTH_OF(generic_vendors) == ACCEL_LENGTH_OF(makers) + 1,
               "each maker is a vendor");

static const maker unknown_maker = {.integrated = ACCEL_UNKNOWN};

static const maker *find_maker(const accel_pci_function *function, const char *driver)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(makers); i++) {
        if (function ? function->vendor_id == makers[i].pci_vendor_id
                     : driver && strcmp(driver, makers[i].driver) == 0)
            return &makers[i];
    }
    return &unknown_maker;
}

static const accel_entry *add_pci_device(const accel_host *host, const maker *made_by,
                                         const accel_pci_function *function)
{
    const accel_entry *entry =
        host->add_pci_entry(host, ACCEL_KIND_NPU, made_by->vendor, made_by->brand, function);
    host->set_number(entry, ACCEL_FIELD_INTEGRATED, made_by->integrated);
    return entry;
}

static void scan_products(const accel_host *host, const maker *made_by)
{
    size_t first = host->entry_count(host);
    accel_scan_family(host,
                      &(accel_family){made_by->vendor, made_by->pci_vendor_id, made_by->products,
                                      made_by->driver, made_by->install, NULL});
    for (size_t i = first; i < host->entry_count(host); i++)
        host->set_number(host->entry_at(host, i), ACCEL_FIELD_INTEGRATED, made_by->integrated);
}

static const accel_entry *add_platform_device(const accel_host *host, const char *path,
                                              const char *name, const char *id)
{
    const char *driver = host->link_name(host, "%s/driver", path);
    const maker *made_by = find_maker(NULL, driver);
    const accel_entry *entry = host->add_entry(host, ACCEL_KIND_NPU, made_by->vendor);
    const char *label = made_by->brand ? made_by->brand : driver ? driver : name;
    host->set_text(entry, ACCEL_FIELD_ID, id);
    host->set_text(entry, ACCEL_FIELD_NAME, host->format(host, "%s NPU", label));
    host->set_text(entry, ACCEL_FIELD_DRIVER, driver);
    host->set_number(entry, ACCEL_FIELD_INTEGRATED, made_by->integrated);
    return entry;
}

/* The directory of the device that registered a node: DEVICE/accel/accelN is the node's own. A node
 * with no device stands for itself. */
static const char *device_of(const accel_host *host, const char *node)
{
    const char *path = host->real_path(host, CLASS "/%s/device", node);
    if (path)
        return path;
    path = host->real_path(host, CLASS "/%s", node);
    const char *tail = path ? strstr(path, host->format(host, "/accel/%s", node)) : NULL;
    if (!tail || strncmp(path, "/sys/devices/", 13) != 0 || strstr(path, "/virtual/"))
        return path;
    return host->format(host, "%.*s", (int)(tail - path), path);
}

static const accel_entry *find_listed(const accel_host *host, const char *pci, const char *id)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (pci ? accel_same_text(entry->pci, pci) : accel_same_text(entry->id, id))
            return entry;
    }
    return NULL;
}

static void add_class_device(const accel_host *host, const char *node)
{
    const char *path = device_of(host, node);
    const char *slash = path ? strrchr(path, '/') : NULL;
    if (!slash || !slash[1])
        return;
    const char *name = slash + 1;
    const char *id = host->format(host, "platform:%s", name);
    const accel_pci_function *function = host->pci_find(host, name);
    const accel_entry *entry = find_listed(host, function ? function->address : NULL, id);
    if (!entry)
        entry = function ? add_pci_device(host, find_maker(function, NULL), function)
                         : add_platform_device(host, path, name, id);
    if (host->property(entry, "node"))
        return;
    const char *node_path = host->format(host, "/dev/accel/%s", node);
    host->set_property(entry, "node", node_path);
    host->check_node(host, entry, node_path);
}

/* A Snapdragon's NPU is its compute DSP, which has an ordinary node, a secure one, or both. */
static void scan_snapdragon(const accel_host *host)
{
    const char *node = *host->list_dir(host, "fastrpc-cdsp", "/sys/class/misc");
    if (!node)
        return;
    const accel_entry *entry = host->add_entry(host, ACCEL_KIND_NPU, "qualcomm");
    const char *node_path = host->format(host, "/dev/%s", node);
    host->set_text(entry, ACCEL_FIELD_ID, "platform:fastrpc-cdsp");
    host->set_text(entry, ACCEL_FIELD_NAME, "Qualcomm Hexagon NPU");
    host->set_text(entry, ACCEL_FIELD_DRIVER, "fastrpc");
    host->set_number(entry, ACCEL_FIELD_INTEGRATED, 1);
    host->set_property(entry, "node", node_path);
    host->check_node(host, entry, node_path);
}

void generic_scan(const accel_host *host)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(makers); i++) {
        if (makers[i].products)
            scan_products(host, &makers[i]);
    }
    for (const char *const *node = host->list_dir(host, "accel", CLASS); *node; node++)
        add_class_device(host, *node);
    scan_snapdragon(host);
    for (size_t i = 0; i < host->entry_count(host); i++)
        host->add_fault(host->entry_at(host, i), ACCEL_STATE_NO_RUNTIME, "no-plugin",
                        "accel has no plugin for it",
                        "Use its vendor's own runtime, or add a plugin with ACCEL_PLUGIN_PATH.");
}
