/* The SPIR-V capabilities that a compute shader can have here, as the appendix "Vulkan Environment
 * for SPIR-V" ties them to features. */
#include "devices.h"

typedef struct capability {
    uint32_t number;
    const char *name;
    uint32_t offset; /* in vulkan_physical, of 32 bits that grant it; 0 if it needs nothing */
    uint32_t bits;
} capability;

#define ALWAYS 0, 0
#define FEATURE(member) offsetof(vulkan_physical, features.member), VK_TRUE
#define FLOATS(member) offsetof(vulkan_physical, floats.member), VK_TRUE
#define SUBGROUP(bit)                                                                              \
    offsetof(vulkan_physical, subgroup.supportedOperations), VK_SUBGROUP_FEATURE_##bit##_BIT

/* Where a capability has several rows, any of them grants it. */
static const capability capabilities[] = {
    {0, "Matrix", ALWAYS},
    {1, "Shader", ALWAYS},
    {9, "Float16", FEATURE(v12.shaderFloat16)},
    {10, "Float64", FEATURE(core.features.shaderFloat64)},
    {11, "Int64", FEATURE(core.features.shaderInt64)},
    {12, "Int64Atomics", FEATURE(v12.shaderBufferInt64Atomics)},
    {12, "Int64Atomics", FEATURE(v12.shaderSharedInt64Atomics)},
    {22, "Int16", FEATURE(core.features.shaderInt16)},
    {39, "Int8", FEATURE(v12.shaderInt8)},
    {43, "Sampled1D", ALWAYS},
    {44, "Image1D", ALWAYS},
    {46, "SampledBuffer", ALWAYS},
    {47, "ImageBuffer", ALWAYS},
    {49, "StorageImageExtendedFormats", ALWAYS},
    {50, "ImageQuery", ALWAYS},
    {61, "GroupNonUniform", SUBGROUP(BASIC)},
    {62, "GroupNonUniformVote", SUBGROUP(VOTE)},
    {63, "GroupNonUniformArithmetic", SUBGROUP(ARITHMETIC)},
    {64, "GroupNonUniformBallot", SUBGROUP(BALLOT)},
    {65, "GroupNonUniformShuffle", SUBGROUP(SHUFFLE)},
    {66, "GroupNonUniformShuffleRelative", SUBGROUP(SHUFFLE_RELATIVE)},
    {67, "GroupNonUniformClustered", SUBGROUP(CLUSTERED)},
    {68, "GroupNonUniformQuad", SUBGROUP(QUAD)},
    {4433, "StorageBuffer16BitAccess", FEATURE(v11.storageBuffer16BitAccess)},
    {4434, "UniformAndStorageBuffer16BitAccess", FEATURE(v11.uniformAndStorageBuffer16BitAccess)},
    {4435, "StoragePushConstant16", FEATURE(v11.storagePushConstant16)},
    {4437, "DeviceGroup", ALWAYS},
    {4441, "VariablePointersStorageBuffer", FEATURE(v11.variablePointersStorageBuffer)},
    {4442, "VariablePointers", FEATURE(v11.variablePointers)},
    {4448, "StorageBuffer8BitAccess", FEATURE(v12.storageBuffer8BitAccess)},
    {4449, "UniformAndStorageBuffer8BitAccess", FEATURE(v12.uniformAndStorageBuffer8BitAccess)},
    {4450, "StoragePushConstant8", FEATURE(v12.storagePushConstant8)},
    {4464, "DenormPreserve", FLOATS(shaderDenormPreserveFloat16)},
    {4464, "DenormPreserve", FLOATS(shaderDenormPreserveFloat32)},
    {4465, "DenormFlushToZero", FLOATS(shaderDenormFlushToZeroFloat32)},
    {4466, "SignedZeroInfNanPreserve", FLOATS(shaderSignedZeroInfNanPreserveFloat32)},
    {4467, "RoundingModeRTE", FLOATS(shaderRoundingModeRTEFloat16)},
    {4467, "RoundingModeRTE", FLOATS(shaderRoundingModeRTEFloat32)},
    {4468, "RoundingModeRTZ", FLOATS(shaderRoundingModeRTZFloat32)},
    {5301, "ShaderNonUniform", ALWAYS},
    {5345, "VulkanMemoryModel", FEATURE(v12.vulkanMemoryModel)},
    {5346, "VulkanMemoryModelDeviceScope", FEATURE(v12.vulkanMemoryModelDeviceScope)},
    {5347, "PhysicalStorageBufferAddresses", FEATURE(v12.bufferDeviceAddress)},
    {6016, "DotProductInputAll", FEATURE(v13.shaderIntegerDotProduct)},
    {6017, "DotProductInput4x8Bit", FEATURE(v13.shaderIntegerDotProduct)},
    {6018, "DotProductInput4x8BitPacked", FEATURE(v13.shaderIntegerDotProduct)},
    {6019, "DotProduct", FEATURE(v13.shaderIntegerDotProduct)},
    {6022, "CooperativeMatrixKHR", FEATURE(matrix.cooperativeMatrix)},
    {6033, "AtomicFloat32AddEXT", FEATURE(atomic_float.shaderBufferFloat32AtomicAdd)},
    {6033, "AtomicFloat32AddEXT", FEATURE(atomic_float.shaderSharedFloat32AtomicAdd)},
    {6034, "AtomicFloat64AddEXT", FEATURE(atomic_float.shaderBufferFloat64AtomicAdd)},
    {6034, "AtomicFloat64AddEXT", FEATURE(atomic_float.shaderSharedFloat64AtomicAdd)},
    {0},
};

static bool grants(const vulkan_physical *device, const capability *row)
{
    uint32_t bits;
    memcpy(&bits, (const char *)device + row->offset, sizeof bits);
    return !row->offset || (bits & row->bits);
}

bool vulkan_has_capability(const vulkan_physical *device, uint32_t number)
{
    for (const capability *row = capabilities; row->name; row++)
        if (row->number == number && grants(device, row))
            return true;
    return false;
}

const char *vulkan_list_capabilities(const accel_host *host, const vulkan_physical *device)
{
    const char *list = "0";
    for (const capability *row = capabilities + 1; row->name; row++)
        if (row->number != row[-1].number && vulkan_has_capability(device, row->number))
            list = host->format(host, "%s %u", list, row->number);
    return list;
}

const char *vulkan_capability_name(uint32_t number)
{
    const capability *row = capabilities;
    while (row->name && row->number != number)
        row++;
    return row->name;
}

void vulkan_enable_capabilities(const vulkan_physical *device, vulkan_features *features)
{
    static const VkBool32 on = VK_TRUE;
    for (const capability *row = capabilities; row->name; row++) {
        size_t offset = row->offset - offsetof(vulkan_physical, features);
        if (offset < sizeof *features && grants(device, row))
            memcpy((char *)features + offset, &on, sizeof on);
    }
}

uint32_t vulkan_spirv_minor(const vulkan_physical *device)
{
    uint32_t version = device->properties.apiVersion;
    return version >= VK_API_VERSION_1_3   ? 6
           : version >= VK_API_VERSION_1_2 ? 5
           : version >= VK_API_VERSION_1_1 ? 3
                                           : 0;
}
