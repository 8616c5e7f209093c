/* Where programs keep their fatbins, and which CUDA runtime they call. */
#include "images.h"

#include <stdio.h>
#include <string.h>

#define LINKED_SECTION ".nv_fatbin"
#define UNLINKED_SECTION "__nv_relfatbin"
#define RUNTIME_LIBRARY "libcudart"

bool cuda_recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    return cuda_is_fatbin(head, head_bytes) || cuda_is_ptx(head, head_bytes) ||
           accel_has_suffix(name, ".fatbin") || accel_has_suffix(name, ".cubin") ||
           accel_has_suffix(name, ".ptx");
}

static void read_alone(cuda_reading *reading)
{
    const accel_reader *reader = reading->reader;
    const uint8_t *head = reader->size_bytes >= 4 ? reader->view(reader, 0, 4) : NULL;
    if (head && cuda_is_fatbin(head, 4))
        cuda_walk_containers(reading,
                             &(accel_section){.name = "", .size_bytes = reader->size_bytes});
    else if (accel_has_suffix(reader->name, ".fatbin") || accel_has_suffix(reader->name, ".cubin"))
        reader->damaged(reader, 0, "it starts as neither a fatbin nor a cubin does");
    else
        cuda_read_ptx(reading);
}

static bool has_section(const accel_reader *reader, const char *name)
{
    for (size_t i = 0; i < reader->section_count; i++)
        if (accel_same_text(reader->sections[i]->name, name) && reader->sections[i]->size_bytes)
            return true;
    return false;
}

/* The input of a device link stays in the file beside its result, but is never loaded. cuFFT,
 * cuBLASLt, cuDNN and cuSPARSE keep containers among their other data, and load them by hand. */
static bool read_sections(cuda_reading *reading)
{
    const accel_reader *reader = reading->reader;
    bool linked = !reader->is_relocatable && has_section(reader, LINKED_SECTION);
    bool good = true;
    for (size_t i = 0; i < reader->section_count && good; i++) {
        const accel_section *section = reader->sections[i];
        if (accel_same_text(section->name, UNLINKED_SECTION))
            good = linked || cuda_walk_containers(reading, section);
        else if (accel_same_text(section->name, LINKED_SECTION))
            good = cuda_walk_containers(reading, section);
        else if (section->is_data)
            good = cuda_search_containers(reading, section);
    }
    return good;
}

static const char *needed_like(const accel_reader *reader, const char *start)
{
    for (size_t i = 0; i < reader->needed_count; i++)
        if (accel_starts_with(reader->needed[i], start))
            return reader->needed[i];
    return NULL;
}

/* A library that is linked in leaves its messages behind, even in a stripped file. */
static bool has_linked_in(const accel_reader *reader, const char *library, const char *message)
{
    return !needed_like(reader, library) &&
           cuda_section_has(reader, ".rodata", message, strlen(message), 1);
}

static void set_release(const accel_reader *reader, const char *key, int release)
{
    char text[32];
    snprintf(text, sizeof text, "%d.%d", RELEASE_PARTS(release));
    if (release)
        reader->set_property(reader, key, text);
}

/* The static runtime has its version only as a number in code, but is that of the toolkit. */
static void describe_runtime(const cuda_reading *reading)
{
    const accel_reader *reader = reading->reader;
    const char *shared = needed_like(reader, RUNTIME_LIBRARY);
    const char *version = shared ? strstr(shared, ".so.") : NULL;
    if (version)
        set_release(reader, KEY_RUNTIME, accel_parse_release(version + strlen(".so.")));
    else if (has_section(reader, ".nvFatBinSegment") ||
             has_linked_in(reader, RUNTIME_LIBRARY, "CUDA driver version is insufficient"))
        set_release(reader, KEY_RUNTIME, reading->toolkit);
    if (reader->is_relocatable || accel_starts_with(reader->name, "libcublas") ||
        accel_starts_with(reader->name, "libcudnn"))
        return;
    bool blas = has_linked_in(reader, "libcublas", "CUBLAS_LOGINFO_DBG");
    bool dnn = has_linked_in(reader, "libcudnn", "CUDNN_LOGINFO_DBG");
    if (blas || dnn)
        reader->set_property(reader, KEY_LINKED_IN,
                             !dnn    ? "cuBLAS"
                             : !blas ? "cuDNN"
                                     : "cuBLAS and cuDNN");
}

void cuda_read_images(const accel_reader *reader)
{
    cuda_reading reading = {.reader = reader};
    if (cuda_is_cubin(reader))
        cuda_read_cubin(&reading);
    else if (!reader->section_count)
        read_alone(&reading);
    else if (read_sections(&reading) && reading.has_code)
        describe_runtime(&reading);
    set_release(reader, KEY_TOOLKIT, reading.toolkit);
}
