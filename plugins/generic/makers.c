/* The vendors, and the PCI ids that their drivers bind. Sources: docs/backends/generic.md. */
#include "backend.h"

#define XDNA "AMD XDNA NPU"
static const accel_product amd[] = {
    {0x1502, XDNA, NULL}, {0x17f0, XDNA, NULL}, {0x17f1, XDNA, NULL},
    {0x17f2, XDNA, NULL}, {0x17f3, XDNA, NULL}, {0x1b0a, XDNA, NULL},
    {0x1b0b, XDNA, NULL}, {0x1b0c, XDNA, NULL}, {0},
};
static const accel_product aws[] = {
    {0x7064, "AWS Inferentia", "inf1"},  {0x7065, "AWS Inferentia", "inf1"},
    {0x7066, "AWS Inferentia", "inf1"},  {0x7067, "AWS Inferentia", "inf1"},
    {0x7264, "AWS Inferentia2", "inf2"}, {0x7164, "AWS Trainium", "trn1"},
    {0x7364, "AWS Trainium2", "trn2"},   {0},
};
static const accel_product axelera[] = {
    {0x1100, "Axelera Metis", NULL},
    {0x11aa, "Axelera Metis", NULL},
    {0x0001, "Axelera Europa", NULL},
    {0},
};
static const accel_product axera[] = {
    {0x0650, "Axera AX650", NULL},
    {0x8860, "Axera AX8860", NULL},
    {0},
};
static const accel_product deepx[] = {
    {0x0000, "DeepX NPU", NULL},   {0x0100, "DeepX DX-M1", NULL},  {0x0110, "DeepX DX-M1M", NULL},
    {0x0101, "DeepX DX-H1", NULL}, {0x0111, "DeepX DX-H1M", NULL}, {0},
};
static const accel_product google[] = {
    {0x0027, "Google TPU v2 or v3", NULL},
    {0x005e, "Google TPU v4", "v4"},
    {0x0063, "Google TPU v5e", "v5e"},
    {0x0062, "Google TPU v5p", "v5p"},
    {0x006f, "Google TPU v6e", "v6e"},
    {0x0076, "Google TPU7x", "tpu7x"},
    {0},
};
static const accel_product habana[] = {
    {0x0001, "Habana Goya", "goya"},     {0x1000, "Intel Gaudi", "gaudi"},
    {0x1001, "Intel Gaudi", "gaudi"},    {0x1010, "Intel Gaudi", "gaudi"},
    {0x1011, "Intel Gaudi", "gaudi"},    {0x1020, "Intel Gaudi 2", "gaudi2"},
    {0x1021, "Intel Gaudi 2", "gaudi2"}, {0x1060, "Intel Gaudi 3", "gaudi3"},
    {0x1063, "Intel Gaudi 3", "gaudi3"}, {0},
};
#define ASCEND "Huawei Ascend"
static const accel_product huawei[] = {
    {0xd100, ASCEND " 310", NULL},    {0xd105, ASCEND " 310B", NULL},
    {0xd500, ASCEND " 310P", NULL},   {0xd501, ASCEND " NPU", NULL},
    {0xd801, ASCEND " 910", NULL},    {0xd802, ASCEND " 910B", NULL},
    {0xd803, ASCEND " 910 A3", NULL}, {0xd804, ASCEND " NPU", NULL},
    {0xd806, ASCEND " 950", NULL},    {0xd807, ASCEND " NPU", NULL},
    {0xd808, ASCEND " NPU", NULL},    {0},
};
static const accel_product nec[] = {
    {0x001c, "NEC Vector Engine", "ve1"},
    {0x0039, "NEC Vector Engine 3", "ve3"},
    {0},
};
static const accel_product qualcomm[] = {
    {0xa080, "Qualcomm Cloud AI 80", NULL},
    {0xa100, "Qualcomm Cloud AI 100", NULL},
    {0xa110, "Qualcomm Cloud AI 200", NULL},
    {0},
};
static const accel_product tenstorrent[] = {
    {0xfaca, "Tenstorrent Grayskull", "grayskull"},
    {0x401e, "Tenstorrent Wormhole", "wormhole_b0"},
    {0xb140, "Tenstorrent Blackhole", "blackhole"},
    {0},
};

const generic_maker generic_makers[] = {
    {"amd", "AMD", 0x1022, .integrated = 1, .driver = "amdxdna", .products = amd,
     .install = "Use Linux 6.14 or later, or install AMD's xdna-driver.",
     .find_nodes = generic_find_accel, .class_name = "accel"},
    {"aws", "AWS Neuron", 0x1d0f, .driver = "neuron-driver", .products = aws,
     .install = "Install the aws-neuronx-dkms package, and run `sudo modprobe neuron`.",
     .class_name = "neuron_device", .unlinked_prefix = "neuron",
     .describe = generic_describe_neuron, .mask = &generic_neuron_mask},
    {"axelera", "Axelera", 0x1f9d, .driver = "axl", .products = axelera,
     .install = "Install Axelera's metis-dkms package, and run `sudo modprobe metis`.",
     .find_nodes = generic_find_axelera, .class_name = "metis"},
    {"axera", "Axera", 0x1f4b, .driver = "ax_pcie_dev_host", .products = axera,
     .install = "Install Axera's AXCL host package, which builds and loads the driver.",
     .find_nodes = generic_find_axera},
    {"deepx", "DeepX", 0x1ff4, .driver = "dx_dma_pcie", .products = deepx,
     .install = "Install DeepX's driver, whose modules are dx_dma and dxrt_driver.",
     .class_name = "dxrt", .unlinked_prefix = "dxrt", .describe = generic_describe_deepx},
    {"google", "Google TPU", 0x1ae0, .driver = "vfio-pci", .joins_functions = true,
     .products = google,
     .install = "Start the virtual machine from the TPU software version that Google names for "
                "this chip, which binds its driver.",
     .find_nodes = generic_find_tpu, .unlinked_prefix = "accel", .count = generic_count_in_order,
     .mask = &generic_tpu_mask},
    {"habana", "Habana", 0x1da3, .driver = "habanalabs", .products = habana,
     .install = "Install Intel's habanalabs-dkms package, and run `sudo modprobe habanalabs`.",
     .find_nodes = generic_find_gaudi, .class_name = "accel", .count = generic_count_gaudi,
     .mask = &generic_gaudi_mask},
    {"huawei", "Huawei Ascend", 0x19e5, .driver = "devdrv_device_driver", .products = huawei,
     .install = "Install the Ascend HDK's driver and firmware for this chip, and reboot.",
     .class_name = "devdrv-class", .unlinked_prefix = "davinci",
     .describe = generic_describe_ascend, .mask = &generic_ascend_mask},
    {"intel", "Intel", 0x8086, .integrated = 1, .driver = "intel_vpu"},
    {"nec", "NEC", 0x1bcf, .driver = "ve_drv", .products = nec,
     .install = "Install NEC's ve_drv-kmod package for this kernel, and run `sudo modprobe "
                "ve_drv`.",
     .find_nodes = generic_find_nec, .class_name = "ve", .count = generic_count_nec,
     .mask = &generic_nec_mask},
    {"qualcomm", "Qualcomm", 0x17cb, .driver = "qaic", .products = qualcomm,
     .install = "Use Linux 6.4 or later, or install the Cloud AI Platform SDK, and run `sudo "
                "modprobe qaic`.",
     .find_nodes = generic_find_accel, .class_name = "accel", .count = generic_count_in_order,
     .mask = &generic_qaic_mask},
    {"rockchip", "Rockchip", 0, .integrated = 1, .driver = "rocket"},
    {"tenstorrent", "Tenstorrent", 0x1e52, .driver = "tenstorrent", .products = tenstorrent,
     .install = "Install Tenstorrent's tt-kmd, and run `sudo modprobe tenstorrent`.",
     .find_nodes = generic_find_tenstorrent, .class_name = "tenstorrent",
     .count = generic_count_in_order, .mask = &generic_tenstorrent_mask},
    {0},
};

const char *const generic_vendors[] = {
    "amd",      "apple",    "arm",         "aws",     "axelera",     "axera", "broadcom",
    "deepx",    "google",   "habana",      "huawei",  "imagination", "intel", "nec",
    "qualcomm", "rockchip", "tenstorrent", "vivante", NULL,
};
