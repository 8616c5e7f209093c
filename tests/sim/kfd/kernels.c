/* Finds a dispatched kernel's name, and plays it with the arguments that the runtime laid out. */
#include "device.h"
#include "kfd.h"

#include <accel/cpu_kernel.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE_BYTES = 4096
};

/* ROCr's loader leaves a code object's header and dynamic symbols in the GPU's memory. */
static const Elf64_Ehdr *find_code_object(uint64_t descriptor)
{
    uint64_t lowest = start_of_allocation(descriptor);
    for (uint64_t page = descriptor / PAGE_BYTES * PAGE_BYTES; page >= lowest; page -= PAGE_BYTES) {
        const Elf64_Ehdr *header = translate(page, sizeof *header);
        if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
            return header;
    }
    return NULL;
}

static const void *find_table(const Elf64_Ehdr *header, Elf64_Sxword tag)
{
    const char *base = (const char *)header;
    const Elf64_Phdr *segments = (const void *)(base + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++) {
        const Elf64_Dyn *entry = (const void *)(base + segments[i].p_vaddr);
        for (; segments[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == tag)
                return base + entry->d_un.d_ptr;
        }
    }
    FAULT("a code object has no dynamic entry %d", (int)tag);
}

/* "saxpy.kd", or NULL for code that came from no code object. */
static const char *find_symbol(uint64_t descriptor)
{
    const Elf64_Ehdr *header = find_code_object(descriptor);
    if (!header)
        return NULL;
    const Elf64_Sym *symbols = find_table(header, DT_SYMTAB);
    const char *names = find_table(header, DT_STRTAB);
    const uint32_t *hash = find_table(header, DT_HASH); /* its second word counts the symbols */
    for (uint32_t i = 0; i < hash[1]; i++) {
        if ((const char *)header + symbols[i].st_value == translate(descriptor, 1))
            return names + symbols[i].st_name;
    }
    return NULL;
}

/* Plays a kernel with the one of that name in an image for the cpu backend, if the profile names
 * one. Arguments of eight bytes are taken to be addresses. */
static bool play_twin(const char *name, const sim_kernel *shape, char *at)
{
    const char *path = sim_text("twins", "image", 0, "path", NULL);
    void *image = path ? dlopen(path, RTLD_NOW) : NULL;
    char symbol[300];
    snprintf(symbol, sizeof symbol, "accel_cpu_kernel_%s", name);
    const accel_cpu_kernel *twin = image ? dlsym(image, symbol) : NULL;
    if (!twin)
        return false;
    void *addresses[16], *arguments[16];
    for (size_t i = 0, offset = 0, bytes; (bytes = twin->argument_bytes[i]); i++, offset += bytes) {
        offset = (offset + bytes - 1) / bytes * bytes;
        arguments[i] = at + offset;
        if (bytes == sizeof(uint64_t)) {
            addresses[i] = translate(*(uint64_t *)arguments[i], 1);
            arguments[i] = &addresses[i];
        }
    }
    accel_cpu_block block = {.struct_size = sizeof block};
    for (block.position[1] = 0; block.position[1] < shape->grid[1]; block.position[1]++)
        for (block.position[0] = 0; block.position[0] < shape->grid[0]; block.position[0]++)
            twin->function(&block, arguments);
    return true;
}

void play_kernel(const hsa_kernel_dispatch_packet_t *packet)
{
    uint64_t arguments = (uintptr_t)packet->kernarg_address;
    const char *symbol = find_symbol(packet->kernel_object);
    if (!symbol) {
        play_rocr_blit(arguments);
        return;
    }
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(symbol, "."), symbol);
    if (play_hip_blit(name, arguments))
        return;
    long long planted;
    sim_enter(name, &planted); /* so that a test can see which kernels ran */
    if (strcmp(name, "accel_test_empty") == 0)
        return;

    sim_kernel kernel = {
        .block = {packet->workgroup_size_x, packet->workgroup_size_y, packet->workgroup_size_z},
        .grid = {packet->grid_size_x, packet->grid_size_y, packet->grid_size_z},
        .shared_bytes = packet->group_segment_size,
    };
    for (int axis = 0; axis < 3; axis++)
        kernel.grid[axis] /= kernel.block[axis]; /* the packet counts threads */
    char *at = translate(arguments, 1);
    if (play_twin(name, &kernel, at))
        return;
    void *const saxpy[] = {at, at + 4, at + 8, at + 16};
    void *const others[] = {at, at + 8};
    sim_bind_kernel(&kernel, name, strstr(name, "saxpy") ? saxpy : others);
    if (!kernel.play)
        FAULT("there is no stand-in for the kernel %s", name);
    kernel.play(&kernel);
}
