/* Stands before the real OpenVINO, and gives it GPUs and an NPU whose models run on its CPU.
 *
 * A property of one of them is the variable SIM_DEVICE_KEY, such as SIM_GPU_1_DEVICE_UUID; the value
 * "crash" crashes. What is asked of them is appended to $SIM_DIR/asked. It is C++ because OpenVINO
 * frees its texts with delete[]. */
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <openvino/c/openvino.h>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

static void record(const char *device, const std::string &what)
{
    std::ofstream(std::string(getenv("SIM_DIR")) + "/asked", std::ios::app)
        << device << ' ' << what << '\n';
}

ov_status_e ov_core_get_property(const ov_core_t *core, const char *device, const char *key,
                                 char **out_value)
{
    if (strcmp(device, "CPU") == 0)
        return REAL(ov_core_get_property)(core, device, key, out_value);
    std::string name = std::string("SIM_") + device + "_" + key;
    for (char &letter : name)
        letter = letter == '.' ? '_' : letter;
    const char *value = getenv(name.c_str());
    if (!value)
        return GENERAL_ERROR;
    if (strcmp(value, "crash") == 0)
        abort();
    *out_value = static_cast<char *>(memcpy(new char[strlen(value) + 1], value, strlen(value) + 1));
    return OK;
}

ov_status_e ov_core_set_property(const ov_core_t *core, const char *device, ...)
{
    va_list list;
    va_start(list, device);
    const char *key = va_arg(list, const char *);
    const char *value = va_arg(list, const char *);
    va_end(list);
    record(device, value);
    return REAL(ov_core_set_property)(core, "CPU", key, value);
}

ov_status_e ov_core_compile_model(const ov_core_t *core, const ov_model_t *model,
                                  const char *device, size_t, ov_compiled_model_t **out_model, ...)
{
    record(device, "compile");
    return REAL(ov_core_compile_model)(core, model, "CPU", 0, out_model);
}

ov_status_e ov_core_import_model(const ov_core_t *core, const char *content, size_t bytes,
                                 const char *device, ov_compiled_model_t **out_model)
{
    record(device, "import");
    return REAL(ov_core_import_model)(core, content, bytes, "CPU", out_model);
}
