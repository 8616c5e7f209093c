/* Gives a route to each device that an installed provider reaches. */
#include "backend.h"

static const accel_route *route_of(const accel_device_info *info, const char *backend)
{
    for (size_t i = 0; i < info->route_count; i++)
        if (accel_same_text(info->routes[i]->backend, backend))
            return info->routes[i];
    return NULL;
}

/* QNN drives a Snapdragon's own NPU, of which there is one, and not Qualcomm's cards. */
static bool is_snapdragon(const accel_device_info *info)
{
    return info->kind == ACCEL_KIND_NPU && accel_same_text(info->vendor, "qualcomm") && !info->pci;
}

bool ort_reaches(const ort_provider *provider, const accel_device_info *info, int32_t *out_index)
{
    const accel_route *route = route_of(info, provider->backend);
    *out_index = route ? route->device_index : 0;
    if (provider == &ort_providers[PROVIDER_QNN])
        return is_snapdragon(info);
    /* Vulkan numbers only the devices that work, and the partitions of a card have one address. */
    if (provider == &ort_providers[PROVIDER_WEBGPU])
        return route && route->device_index >= 0 && info->partition < 0;
    return route != NULL;
}

/* A provider is no better than the vendor's library beneath it, whose faults the host would not
 * hold against another route. */
static const accel_reason *fault_of(const ort_provider *provider, const accel_entry *note,
                                    const accel_device_info *device)
{
    bool is_broken = device->state == ACCEL_STATE_NO_RUNTIME || device->state == ACCEL_STATE_FAILED;
    return is_broken && accel_same_text(device->backend, provider->backend) ? device->reason
                                                                            : note->reason;
}

/* One provider that works is enough, unless one that would be tried before it crashes or hangs. */
static void attach_to(const accel_host *host, const accel_device_info *device, int32_t number)
{
    const accel_reason *fault = NULL;
    bool is_reached = false;
    int32_t index = ACCEL_UNKNOWN;
    for (size_t i = 0; i < PROVIDER_COUNT; i++) {
        const ort_provider *provider = &ort_providers[i];
        const accel_entry *note = ort_note_of(host, provider);
        int32_t own_index;
        if (!note || i == PROVIDER_TENSORRT || !ort_reaches(provider, device, &own_index))
            continue;
        const accel_reason *own_fault = fault_of(provider, note, device);
        bool decides = !own_fault || note->state == ACCEL_STATE_FAILED;
        if (decides || !is_reached) {
            fault = own_fault;
            index = own_index < 0 ? ACCEL_UNKNOWN : number;
        }
        is_reached = true;
        if (decides)
            break;
    }
    const accel_entry *route = is_reached ? host->add_route(host, device, index) : NULL;
    if (route && fault)
        host->add_fault(route, fault->state, fault->code, fault->message, fault->remedy);
}

/* Each provider counts from 0, so the routes have numbers of their own: the CPU's is 0, and any
 * other follows from its device's place in the list, whatever is installed. */
void ort_attach(const accel_host *host)
{
    int32_t others = 0;
    const accel_device_info *device;
    for (size_t i = 0; host->entry_count(host) && (device = host->device_at(host, i)); i++)
        attach_to(host, device, accel_same_text(device->backend, "cpu") ? 0 : ++others);
}

const char *ort_advise(const accel_host *host, const accel_device_info *info)
{
    (void)host;
    if (route_of(info, "cpu"))
        return "install ONNX Runtime (`pip install onnxruntime`)";
    if (route_of(info, "cuda"))
        return "install ONNX Runtime's CUDA provider (`pip install 'onnxruntime-gpu[cuda,cudnn]'`, "
               "in place of onnxruntime)";
    if (route_of(info, "hip"))
        return "install ONNX Runtime's MIGraphX provider (`pip install onnxruntime-migraphx`), or "
               "a Vulkan driver and the WebGPU provider (`pip install onnxruntime-ep-webgpu`)";
    if (is_snapdragon(info))
        return "install ONNX Runtime's QNN provider (`pip install onnxruntime onnxruntime-qnn`)";
    if (info->kind == ACCEL_KIND_GPU || route_of(info, "vulkan"))
        return "install a Vulkan driver and ONNX Runtime's WebGPU provider (`pip install "
               "onnxruntime onnxruntime-ep-webgpu`)";
    return NULL;
}
