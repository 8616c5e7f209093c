/* The loader's view of PTX, cubins and fatbins. It compiles nothing: of PTX it checks the target
 * and the outline, and lists the entries. */
#include "driver.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FATBIN_MAGIC "\x50\xed\x55\xba"

static CUfunction add_function(CUfunction *functions, const char *name, size_t length)
{
    CUfunction function = make_handle(FUNCTION, sizeof *function);
    snprintf(function->name, sizeof function->name, "%.*s", (int)length, name);
    function->max_threads = 1024;
    function->next = *functions;
    return *functions = function;
}

/* ---- PTX ---- */

/* The size of what is declared between start and end: ".align 4 .b8 name[12]". */
static size_t declared_size(const char *start, const char *end)
{
    size_t bits = 0;
    size_t count = 1;
    for (const char *at = start; at < end; at++) {
        if (*at == '.' && strchr("usfb", at[1]) && !bits)
            bits = strtoul(at + 2, NULL, 10);
        if (*at == '[')
            count = strtoul(at + 1, NULL, 10);
    }
    return bits / 8 * count;
}

static void read_entry(const char *at, CUfunction *functions)
{
    at += strspn(at, " \t\r\n");
    CUfunction function = add_function(functions, at, strcspn(at, " \t\r\n({"));
    const char *body = strchrnul(at, '{');
    const char *next = strstr(body, ".entry") ? strstr(body, ".entry") : strchrnul(body, '\0');
    const char *limit = strstr(at, ".maxntid");
    if (limit && limit < body)
        function->max_threads = (int)strtol(limit + strlen(".maxntid"), NULL, 10);
    for (; (at = strstr(at, ".param")) && at < body && function->count < COUNT_OF(function->sizes);
         at++)
        function->sizes[function->count++] = declared_size(at, at + strcspn(at, ",)"));
    for (at = body; (at = strstr(at + 1, ".shared .align")) && at < next;)
        function->static_bytes += (int)declared_size(at, strchrnul(at, ';'));
}

static void blank_comments(char *ptx)
{
    for (char *at = ptx; (at = strchr(at, '/')); at++) {
        char *end = at[1] == '/' ? strchrnul(at, '\n') : at[1] == '*' ? strstr(at, "*/") : NULL;
        if (end)
            memset(at, ' ', (size_t)(end - at) + (*end == '*' ? 2 : 0));
    }
}

static CUresult check_ptx(const char *ptx, int capability, char log[256])
{
    int major, minor, target, depth = 0, line = 1;
    char suffix, last = '}';
    if (sscanf(ptx, " .version %d.%d .target sm_%d%c", &major, &minor, &target, &suffix) != 4) {
        snprintf(log, 256, "ptxas fatal   : Missing .version directive at start of file");
        return CUDA_ERROR_INVALID_PTX;
    }
    /* CUDA 11 brought PTX 7, and so on. */
    if (major + 4 > sim_number(PROFILE, "system", 0, "cuda", CUDA_VERSION) / 1000) {
        snprintf(log, 256, "ptxas fatal   : Unsupported .version %d.%d", major, minor);
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    if (target > capability || (suffix == 'a' && target != capability)) {
        snprintf(log, 256,
                 "ptxas fatal   : SM version specified by .target is higher than default");
        return CUDA_ERROR_INVALID_PTX;
    }
    for (const char *at = strstr(ptx, ".visible"); at && *at; at++) {
        depth += (*at == '{' || *at == '(') - (*at == '}' || *at == ')');
        line += *at == '\n';
        last = (char)(strchr(" \t\r\n", *at) ? last : *at);
    }
    if (depth == 0 && strchr("};\"", last))
        return CUDA_SUCCESS;
    snprintf(log, 256, "ptxas application ptx input, line %d; fatal   : Parsing error", line);
    return CUDA_ERROR_INVALID_PTX;
}

static CUresult read_ptx(const char *image, int capability, CUfunction *functions, char log[256])
{
    char *ptx = strdup(image);
    blank_comments(ptx);
    CUresult result = check_ptx(ptx, capability, log);
    for (const char *at = ptx; result == CUDA_SUCCESS && (at = strstr(at, ".entry"));)
        read_entry(at += strlen(".entry"), functions);
    free(ptx);
    return result;
}

/* ---- Cubins ---- */

static bool runs_on(int built_for, int capability)
{
    return built_for / 10 == capability / 10 && built_for <= capability;
}

/* Records of four bytes, some with more behind them. 0x17 and 0x45 are parameters. */
static void read_info(const uint16_t *record, const uint16_t *end, CUfunction function)
{
    for (; record < end; record += 2 + ((*record & 0xff) == 4 ? record[1] / 2 : 0)) {
        if ((*record == 0x1704 || *record == 0x4504) && record[4] < COUNT_OF(function->sizes)) {
            function->sizes[record[4]] = *record == 0x1704 ? record[7] / 4 : record[6];
            function->count++;
        }
        if (*record == 0x0504)
            function->max_threads = record[2] * record[4] * record[6];
    }
}

static CUresult read_cubin(const char *image, int capability, CUfunction *functions)
{
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    volatile char touched = image[header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) - 1];
    (void)touched;
    if (header->e_machine != 190)
        return CUDA_ERROR_INVALID_IMAGE;
    unsigned flags = header->e_flags >> (header->e_ident[EI_ABIVERSION] < 8 ? 0 : 8);
    if (!runs_on((int)(flags & 0xff), capability))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    for (size_t i = 0; i < header->e_shnum; i++) {
        const char *name = image + sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
        const char *start = image + sections[i].sh_offset;
        size_t prefix = strlen(".nv.info.");
        if (strncmp(name, ".nv.info.", prefix) == 0)
            read_info((const void *)start, (const void *)(start + sections[i].sh_size),
                      add_function(functions, name + prefix, strlen(name + prefix)));
    }
    return CUDA_SUCCESS;
}

/* ---- Fatbins ---- */

typedef struct member {
    uint16_t kind; /* 1 for PTX, 2 for a cubin */
    uint16_t version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t packed_bytes;
    uint32_t unread[2];
    uint32_t capability;
    uint64_t more_unread[3];
    uint64_t unpacked_bytes;
} member;

/* Only zstd, which CUDA 13 uses, is known here. */
static char *unpack(const member *m)
{
    const char *payload = (const char *)m + m->header_bytes;
    char *code = calloc(1, (m->packed_bytes ? m->unpacked_bytes : m->bytes) + 1);
    if (!m->packed_bytes)
        return memcpy(code, payload, m->bytes);
    size_t (*decompress)(void *, size_t, const void *, size_t);
    void *address = dlsym(dlopen("libzstd.so.1", RTLD_NOW), "ZSTD_decompress");
    memcpy(&decompress, &address, sizeof address);
    if (!address ||
        decompress(code, m->unpacked_bytes, payload, m->packed_bytes) > m->unpacked_bytes)
        sim_violation("a fatbin's member could not be unpacked");
    return code;
}

static CUresult read_fatbin(const char *image, int capability, CUfunction *functions, char log[256])
{
    const char *end = image + 16 + ((const uint64_t *)(const void *)image)[1];
    const member *best = NULL;
    for (const char *at = image + 16; at < end;) {
        const member *m = (const void *)at;
        if ((m->kind == 2 && runs_on((int)m->capability, capability)) ||
            (m->kind == 1 && (int)m->capability <= capability && !best))
            best = m;
        at += m->header_bytes + m->bytes;
    }
    if (!best)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    char *code = unpack(best);
    CUresult result = read_image(code, capability, functions, log);
    free(code);
    return result;
}

CUresult read_image(const char *image, int capability, CUfunction *functions, char log[256])
{
    if (strncmp(image, ELFMAG, SELFMAG) == 0)
        return read_cubin(image, capability, functions);
    if (strncmp(image, FATBIN_MAGIC, strlen(FATBIN_MAGIC)) == 0)
        return read_fatbin(image, capability, functions, log);
    return read_ptx(image, capability, functions, log);
}
