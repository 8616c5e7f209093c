#include "validator.h"

#include <spirv-tools/libspirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INSTRUCTION(opcode, words) ((uint32_t)(words) << 16 | (opcode))

enum {
    HEADER_WORDS = 5,
    MAX_NAME_WORDS = 64,

    OP_SOURCE = 3,
    OP_EXTENSION = 10,
    OP_EXT_INST_IMPORT = 11,
    OP_CAPABILITY = 17,
    CAPABILITY_SHADER = 1,
    CAPABILITY_LINKAGE = 5,
};

/* Tries a module that has only this capability or extension. An unknown capability does not parse,
 * and an unknown extension gets a warning. */
static bool knows(const uint32_t *module, const accel_spirv_op *op)
{
    static const uint32_t before[] = {INSTRUCTION(OP_CAPABILITY, 2), CAPABILITY_SHADER,
                                      INSTRUCTION(OP_CAPABILITY, 2), CAPABILITY_LINKAGE};
    static const uint32_t after[] = {INSTRUCTION(ACCEL_SPIRV_OP_MEMORY_MODEL, 3), 0, 1};
    uint32_t words[HEADER_WORDS + MAX_NAME_WORDS + (sizeof before + sizeof after) / 4];
    if (op->words > MAX_NAME_WORDS)
        return true;
    uint32_t *end = mempcpy(words, module, HEADER_WORDS * sizeof *words);
    end = mempcpy(end, before, sizeof before);
    end = mempcpy(end, module + op->at, op->words * sizeof *words);
    end = mempcpy(end, after, sizeof after);
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_diagnostic said = NULL;
    spv_result_t result = spvValidateBinary(context, words, (size_t)(end - words), &said);
    bool is_unknown = op->opcode == OP_CAPABILITY
                          ? op->words == 2 && result == SPV_ERROR_INVALID_BINARY
                          : result == SPV_SUCCESS && said;
    spvDiagnosticDestroy(said);
    spvContextDestroy(context);
    return !is_unknown;
}

/* The rules for debugging information change from one release of the tools to the next. */
static bool is_too_new(const accel_spirv *spirv, const uint32_t *words)
{
    static const char debugging[] = "NonSemantic.";
    for (accel_spirv_op op = accel_spirv_start(spirv);
         accel_spirv_next(&op) && op.opcode != ACCEL_SPIRV_OP_MEMORY_MODEL;) {
        if ((op.opcode == OP_CAPABILITY || op.opcode == OP_EXTENSION) && !knows(words, &op))
            return true;
        if (op.opcode == OP_EXT_INST_IMPORT && op.words > 2 + strlen(debugging) / sizeof *words &&
            memcmp(words + op.at + 2, debugging, strlen(debugging)) == 0)
            return true;
    }
    return false;
}

/* New source languages come with no extension, and mean nothing to a driver. */
static uint32_t *copy_without_language(const accel_spirv *spirv)
{
    uint32_t *words = malloc(spirv->word_count * sizeof *words);
    if (!words)
        return NULL;
    memcpy(words, spirv->bytes, spirv->word_count * sizeof *words);
    for (accel_spirv_op op = accel_spirv_start(spirv); accel_spirv_next(&op);)
        if (op.opcode == OP_SOURCE && op.words > 1)
            words[op.at + 1] = 0;
    return words;
}

accel_status accel_spirv_validate(const accel_spirv *spirv, char *message, size_t message_bytes)
{
    uint32_t *words = copy_without_language(spirv);
    if (!words)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_3);
    spv_validator_options options = spvValidatorOptionsCreate();
    /* Which layouts are allowed is a matter of the device, and no sign of damage. */
    spvValidatorOptionsSetSkipBlockLayout(options, true);
    spv_diagnostic said = NULL;
    spv_result_t result = spvValidateWithOptions(
        context, options, &(spv_const_binary_t){words, spirv->word_count}, &said);
    accel_status status = result == SPV_SUCCESS      ? ACCEL_OK
                          : is_too_new(spirv, words) ? ACCEL_ERROR_UNSUPPORTED
                                                     : ACCEL_ERROR_BAD_FORMAT;
    const char *text = said ? said->error : "";
    snprintf(message, message_bytes, "%.*s", (int)strcspn(text, "\n"), text);
    spvDiagnosticDestroy(said);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    free(words);
    return status;
}
