/* The diagnosis of the kernel's side: modules, nodes, the NVSwitch fabric, and a card's health. */
#include "diagnose.h"

#include <string.h>

#define FABRIC_MANAGER_PID "/run/nvidia-fabricmanager/nv-fabricmanager.pid"
#define FABRIC_MANAGER_PROCESSES                                                                   \
    "/sys/fs/cgroup/system.slice/nvidia-fabricmanager.service/cgroup.procs"

enum {
    OTHER_BRIDGE_CLASS = 0x068000,
    SUBCLASS_MASK = 0xffff00,
    FIRST_NVSWITCH_ID = 0x1ac0, /* nForce chipsets have that class too, and lower ids */
};

static void examine_driver(const accel_examiner *examiner, const accel_entry *card)
{
    const accel_host *host = examiner->host;
    if (accel_same_text(card->driver, "nouveau") && card->pci)
        examiner->amend(examiner, card, "driver-other", 0, "CUDA does not run on nouveau.",
                        "Install NVIDIA's driver, run echo 'blacklist nouveau' | sudo tee "
                        "/etc/modprobe.d/blacklist-nouveau.conf, rebuild the initramfs (sudo "
                        "update-initramfs -u, or sudo dracut -f) and reboot.");
    if (!examiner->has_finding(examiner, card, "driver-unbound") ||
        host->exists(host, "/sys/module/nvidia") || host->capture_lacks(host, "/sys/module"))
        return;
    const char *version = cuda_library_version(host);
    if (version)
        examiner->amend(examiner, card, "driver-unbound", 0,
                        host->format(host,
                                     "The libraries of driver %s are installed, but the nvidia "
                                     "module is not loaded. %s",
                                     version, examiner->kernel_log(examiner, card)),
                        "Run sudo modprobe nvidia. If the module is not found, build it for this "
                        "kernel (sudo dkms autoinstall). If its key is rejected, Secure Boot wants "
                        "it signed (mokutil --sb-state).");
}

/* CUDA loads the module by itself, through the setuid nvidia-modprobe, but not from a container. */
static void examine_uvm(const accel_examiner *examiner, const accel_entry *card)
{
    const accel_host *host = examiner->host;
    if (!card->pci || card->group_id == ACCEL_UNKNOWN || host->capture_lacks(host, "/dev") ||
        host->exists(host, UVM_NODE) || !host->exists(host, "/sys/module/nvidia") ||
        host->exists(host, "/sys/module/nvidia_uvm") || cuda_has_started(host))
        return;
    bool refused = examiner->has_finding(examiner, card, "node-missing");
    bool loads_itself = !refused && host->exists(host, "/usr/bin/nvidia-modprobe");
    examiner->add_finding(
        examiner, card,
        refused        ? ACCEL_SEVERITY_ERROR
        : loads_itself ? ACCEL_SEVERITY_NOTE
                       : ACCEL_SEVERITY_WARNING,
        ACCEL_LAYER_DRIVER, "uvm-missing",
        host->format(host,
                     "The nvidia_uvm module is not loaded and " UVM_NODE " does not exist. "
                     "nvidia-smi works without it, and CUDA does not. %s",
                     refused        ? "It cannot be loaded from here."
                     : loads_itself ? "The first CUDA program should load it."
                                    : "/usr/bin/nvidia-modprobe, which would load it, is missing."),
        "On the host, run sudo modprobe nvidia_uvm && sudo nvidia-modprobe -u -c 0, and then start "
        "any container again.");
}

static void examine_container(const accel_examiner *examiner, const accel_entry *card)
{
    const accel_host *host = examiner->host;
    examiner->amend(examiner, card, "cgroup-denied", 0, NULL,
                    "Ask the scheduler for this card. If a running container has lost it, a reload "
                    "of systemd has rewritten its device list: recreate the container, and pass "
                    "the card through CDI (--device nvidia.com/gpu=all).");
    if (!host->in_container(host) || !card->pci ||
        !examiner->has_finding(examiner, card, "node-missing"))
        return;
    /* With its own node passed in, the card was meant to work. */
    const char *node = host->property(card, "node");
    bool half_passed = node && host->exists(host, "%s", node) &&
                       !(host->exists(host, CONTROL_NODE) && host->exists(host, UVM_NODE));
    const char *uuid = cuda_card_uuid(card);
    examiner->amend(examiner, card, "node-missing", half_passed ? ACCEL_SEVERITY_ERROR : 0, NULL,
                    host->format(host,
                                 "Start the container with --gpus all%s%s (Podman: --device "
                                 "nvidia.com/gpu=all). That passes in %s, " CONTROL_NODE
                                 ", " UVM_NODE " and the driver's libraries.",
                                 uuid ? " or --gpus device=" : "", uuid ? uuid : "",
                                 node ? node : "the card's node"));
}

static void report_throttling(const accel_examiner *examiner, const accel_entry *card,
                              const char *cause)
{
    const accel_host *host = examiner->host;
    bool hot = strcmp(cause, "heat") == 0;
    const char *why = hot ? "it is too hot"
                      : strcmp(cause, "power-brake") == 0
                          ? "the power supply has pulled its brake"
                          : "its hardware guards against heat or a power surge";
    examiner->add_finding(
        examiner, card, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_HEALTH, "throttled",
        host->format(host, "The card has lowered its clocks because %s.", why),
        host->format(host, "Check %s. For details: nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER",
                     hot ? "its fans and the airflow" : "the power supply and its cables"));
}

static void examine_health(const accel_examiner *examiner, const accel_entry *card)
{
    const accel_host *host = examiner->host;
    const char *cause = host->property(card, KEY_THROTTLING);
    int64_t errors = accel_number_property(host, card, KEY_UNCORRECTED_ERRORS);
    if (cause && strcmp(cause, "none") != 0)
        report_throttling(examiner, card, cause);
    if (errors > 0)
        examiner->add_finding(
            examiner, card, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_HEALTH, "memory-errors",
            host->format(host,
                         "The card has had %lld uncorrected memory error%s since its driver was "
                         "loaded, so results may have been wrong.",
                         (long long)errors, errors == 1 ? "" : "s"),
            "Stop its jobs and reset it (sudo nvidia-smi -r -i UUID), so that the bad memory is "
            "retired. If errors return, replace it. For details: nvidia-smi -q -d "
            "ECC,ROW_REMAPPER");
}

void cuda_examine_card(const accel_examiner *examiner, const accel_entry *card)
{
    if (accel_same_text(examiner->host->property(card, KEY_PLATFORM), "wsl2"))
        examiner->describe(examiner, card, ACCEL_LAYER_DRIVER, true, "Windows's, through WSL2");
    examine_driver(examiner, card);
    examine_uvm(examiner, card);
    examine_container(examiner, card);
    examine_health(examiner, card);
}

static int count_switches(const accel_host *host)
{
    int count = 0;
    const accel_pci_function *function = NULL;
    while ((function = host->pci_next(host, NVIDIA_PCI_VENDOR, OTHER_BRIDGE_CLASS, SUBCLASS_MASK,
                                      function)))
        count += function->device_id >= FIRST_NVSWITCH_ID &&
                 (!function->driver || accel_starts_with(function->driver, "nvidia"));
    return count;
}

/* The service may be run from a container, so only CUDA can prove that it is down. */
void cuda_examine_fabric(const accel_examiner *examiner)
{
    const accel_host *host = examiner->host;
    int switches = cuda_has_started(host) ? 0 : count_switches(host);
    if (!switches)
        return;
    const char *fact = host->format(host,
                                    "This machine has %d NVSwitch chip%s, so CUDA needs "
                                    "Fabric Manager",
                                    switches, switches == 1 ? "" : "s");
    bool proven = false;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        proven |= examiner->has_finding(examiner, entry, "system-not-ready");
        examiner->amend(examiner, entry, "system-not-ready", 0, fact, NULL);
    }
    if (proven || host->in_container(host) || host->capture_lacks(host, "/run") ||
        host->exists(host, FABRIC_MANAGER_PID) || host->read_text(host, FABRIC_MANAGER_PROCESSES))
        return;
    const char *version = cuda_kernel_version(host);
    examiner->add_finding(
        examiner, NULL, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_DRIVER, "fabric-manager-down",
        host->format(host, "%s. Its service is not active and " FABRIC_MANAGER_PID " is missing.",
                     fact),
        host->format(host,
                     "Install Fabric Manager %s, and run: sudo systemctl enable --now "
                     "nvidia-fabricmanager",
                     version ? version : "in the driver's version"));
}
