/* The parts of the plugin kit that need no machine. tests/sdk has the others. */
#include "unit.h"
#undef fail /* CMocka's; the host has a service of that name */

#include <accel/sdk.h>
#include <accel/sdk/elf.h>
#include <accel/sdk/spirv.h>

#define BYTES(text) ((accel_bytes){(const uint8_t *)(text), sizeof(text) - 1})

static void a_cursor_stays_failed(void **state)
{
    (void)state;
    accel_bytes from = BYTES("\1\2\3\4\5");
    assert_int_equal(accel_take_little(&from, 2), 0x0201);
    assert_int_equal(accel_take_big(&from, 2), 0x0304);
    assert_null(accel_slice(from, UINT64_MAX, 2).start);
    assert_non_null(accel_slice(from, 1, 0).start);
    assert_null(accel_take(&from, 2).start);
    assert_int_equal(accel_take_little(&from, 1), 0);
    assert_null(accel_take(&from, 0).start);
    assert_null(from.start);
}

static void protobuf_fields_are_whole_or_refused(void **state)
{
    (void)state;
    const accel_bytes whole = BYTES("\x08\x96\x01\x12\x02hi\x1d\1\0\0\0\x21\2\0\0\0\0\0\0\0");
    const uint64_t values[] = {150, 0, 1, 2};
    accel_wire_field field;
    accel_bytes message = whole;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(values); i++) {
        assert_true(accel_take_field(&message, &field));
        assert_int_equal(field.number, i + 1);
        assert_int_equal(field.value, values[i]);
        assert_int_equal(field.content.size, i == 1 ? 2 : 0);
    }
    for (size_t size = 0; size <= whole.size; size++) {
        for (message = accel_slice(whole, 0, size); accel_take_field(&message, &field);)
            continue;
        bool at_boundary = size == 0 || size == 3 || size == 7 || size == 12 || size == whole.size;
        assert_int_equal(message.start != NULL, at_boundary);
    }
    accel_bytes damaged[] = {BYTES("\0\0"), BYTES("\x0b\0"),
                             BYTES("\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\1")};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(damaged); i++) {
        assert_false(accel_take_field(&damaged[i], &field));
        assert_null(damaged[i].start);
    }
}

typedef struct small_elf {
    Elf64_Ehdr header;
    char names[16];
    Elf64_Nhdr note;
    char note_rest[12];
    Elf64_Phdr segment;
    Elf64_Shdr sections[4];
} small_elf;

static const uint32_t empty_types[] = {SHT_LOPROC, 0};
static const small_elf sound_elf = {
    .header = {.e_ident = ELFMAG "\2\1",
               .e_phoff = offsetof(small_elf, segment),
               .e_shoff = offsetof(small_elf, sections),
               .e_phentsize = sizeof(Elf64_Phdr),
               .e_phnum = 1,
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = 4,
               .e_shstrndx = 1},
    .names = "\0.names\0.note",
    .note = {.n_namesz = 5, .n_descsz = 3, .n_type = 7},
    .note_rest = "Acme\0\0\0\0abc",
    .sections = {{0},
                 {1, SHT_STRTAB, .sh_offset = offsetof(small_elf, names), .sh_size = 16},
                 {8, SHT_NOTE, .sh_offset = offsetof(small_elf, note), .sh_size = 23},
                 {0, SHT_LOPROC, .sh_size = 1 << 20}},
};

static const char *open_elf(const small_elf *file, size_t size, accel_elf *out_elf)
{
    return accel_elf_open((accel_bytes){(const uint8_t *)file, size}, empty_types, out_elf);
}

static void an_elf_file_gives_its_sections_and_notes(void **state)
{
    (void)state;
    small_elf file = sound_elf;
    file.header.e_shnum = 0;
    file.header.e_shstrndx = SHN_XINDEX;
    file.sections[0] = (Elf64_Shdr){.sh_size = 4, .sh_link = 1};
    accel_elf elf;
    assert_null(open_elf(&file, sizeof file, &elf));
    assert_int_equal(elf.section_count, 4);
    assert_int_equal(accel_elf_section_at(&elf, 3).content.size, 0);
    accel_elf_section section = accel_elf_section_at(&elf, 2);
    assert_string_equal(section.name, ".note");

    accel_elf_note note;
    accel_bytes cut = accel_slice(section.content, 0, 22);
    assert_true(accel_take_note(&section.content, &note));
    assert_string_equal(note.owner, "Acme");
    assert_int_equal(note.type, 7);
    assert_memory_equal(note.content.start, "abc", 3);
    assert_false(accel_take_note(&section.content, &note));
    assert_non_null(section.content.start);
    assert_false(accel_take_note(&cut, &note));
    assert_null(cut.start);
}

static void an_elf_file_that_points_outside_is_refused(void **state)
{
    (void)state;
    accel_elf elf;
    for (size_t size = 0; size < sizeof sound_elf; size++)
        assert_non_null(open_elf(&sound_elf, size, &elf));
    small_elf files[] = {sound_elf, sound_elf, sound_elf, sound_elf,
                         sound_elf, sound_elf, sound_elf, sound_elf};
    files[0].header.e_ident[EI_CLASS] = ELFCLASS32;
    files[1].header.e_shstrndx = 4;
    files[2].header.e_phnum = 1000;
    files[3].segment.p_filesz = sizeof sound_elf + 1;
    files[4].sections[2].sh_offset = UINT64_MAX;
    files[5].sections[2].sh_name = 16;
    files[6].sections[3].sh_type = SHT_PROGBITS;
    files[7].names[15] = 'x';
    for (size_t i = 0; i < ACCEL_LENGTH_OF(files); i++)
        assert_non_null(open_elf(&files[i], sizeof sound_elf, &elf));
}

#define OP(opcode, words) ((words) << 16 | (opcode))

static void spirv_tells_a_kernels_parameters(void **state)
{
    (void)state;
    // clang-format off
    const uint32_t words[] = {
        0x07230203, 0x10000, 0, 20, 0,
        OP(14, 3), 2, 2,          /* MemoryModel Physical64 OpenCL */
        OP(15, 4), 6, 10, 'k',    /* EntryPoint Kernel %10 "k" */
        OP(22, 3), 1, 32,         /* float */
        OP(23, 4), 2, 1, 3,       /* float3 */
        OP(32, 4), 3, 4, 1,       /* local float * */
        OP(54, 5), 4, 10, 0, 5,   /* Function %10 */
        OP(55, 3), 1, 11, OP(55, 3), 2, 12, OP(55, 3), 3, 13,
        OP(56, 1),
    };
    // clang-format on
    accel_spirv spirv;
    size_t damage_at;
    assert_int_equal(accel_spirv_open(words, sizeof words, 100, &spirv, &damage_at), ACCEL_OK);
    assert_int_equal(accel_spirv_address_bits(&spirv), 64);
    accel_spirv_signature signature;
    assert_false(accel_spirv_read_signature(&spirv, "kk", &signature));
    assert_true(accel_spirv_read_signature(&spirv, "k", &signature));
    assert_int_equal(signature.count, 3);
    assert_memory_equal(signature.bytes, ((uint32_t[]){4, 16, 8}), 3 * sizeof(uint32_t));
    assert_true(signature.ends_in_local);
}

static void older_names_are_tried_in_turn(void **state)
{
    (void)state;
    typedef struct api {
        int (*renamed)(int);
        long (*kept)(long);
        void *absent;
    } api;
    api bound;
    accel_symbol symbols[] = {
        ACCEL_REQUIRED(api, renamed, "abs_v2"), ACCEL_REQUIRED(api, renamed, "abs"),
        ACCEL_REQUIRED(api, kept, "labs"),      ACCEL_REQUIRED(api, kept, "labs_v0"),
        ACCEL_OPTIONAL(api, absent, "absent"),  {0},
    };
    assert_null(accel_bind_symbols(RTLD_DEFAULT, symbols, &bound));
    assert_int_equal(bound.renamed(-2) + bound.kept(-3), 5);
    assert_null(bound.absent);
    symbols[1].name = "abs_v1";
    assert_string_equal(accel_bind_symbols(RTLD_DEFAULT, symbols, &bound), "abs_v2");
    assert_true(accel_bind_symbol(RTLD_DEFAULT, "abs", &bound.renamed));
    assert_false(accel_bind_symbol(RTLD_DEFAULT, "absent", &bound.renamed));
}

static char message[200];

static ACCEL_PRINTF(3) accel_status
    keep_message(const accel_host *host, accel_status status, const char *format, ...)
{
    (void)host;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

static void errors_get_a_status_and_words(void **state)
{
    (void)state;
    enum {
        ACME_GONE = -1,
        ACME_FULL = 0
    };
    const accel_vendor_error errors[] = {
        ACCEL_MAPS(ACME_GONE, DEVICE_LOST), ACCEL_MEANS(ACME_FULL, BUSY, "it is full"), {0}};
    const accel_host host = {.fail = keep_message};
    assert_int_equal(accel_fail_call(&host, errors, "run", -1, NULL), ACCEL_ERROR_DEVICE_LOST);
    assert_string_equal(message, "run returned ACME_GONE");
    assert_int_equal(accel_fail_call(&host, errors, "run", 0, "0x0"), ACCEL_ERROR_BUSY);
    assert_string_equal(message, "it is full (run returned 0x0)");
    assert_int_equal(accel_fail_call(&host, errors, "run", 9, NULL), ACCEL_ERROR_DEVICE);
    assert_string_equal(message, "run returned error 9");
}

static void unknown_identities_equal_nothing(void **state)
{
    (void)state;
    assert_true(accel_same_uuid("GPU-AB-01", "ab-01"));
    assert_false(accel_same_uuid("GPU-ab-01", "ab-0"));
    assert_false(accel_same_uuid(NULL, NULL));
    assert_true(accel_same_slot("0000:3b:00.0", "0000:3b:00.7"));
    assert_false(accel_same_slot("0000:3b:00.0", "0000:3b:01.0"));
    assert_false(accel_same_slot("", "0000:3b:01.0"));
    assert_false(accel_same_text(NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cursor_stays_failed),
        cmocka_unit_test(protobuf_fields_are_whole_or_refused),
        cmocka_unit_test(an_elf_file_gives_its_sections_and_notes),
        cmocka_unit_test(an_elf_file_that_points_outside_is_refused),
        cmocka_unit_test(spirv_tells_a_kernels_parameters),
        cmocka_unit_test(older_names_are_tried_in_turn),
        cmocka_unit_test(errors_get_a_status_and_words),
        cmocka_unit_test(unknown_identities_equal_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
