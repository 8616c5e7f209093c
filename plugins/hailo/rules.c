/* Which chips, and which releases of HailoRT, take a HEF file: the rules of its hef.cpp. */
#include "backend.h"
#include "hef.h"

#define EXTENSION(number) (UINT64_C(1) << (number))

enum {
    PERIPH_CALCULATION = 26, /* an extension that old compilers do not write */
    FIRST_TO_REQUIRE_IT = HAILO_RELEASE(4, 21),
    UNKNOWN_RELEASE = HAILO_RELEASE(99, 0),
};

/* ProtoHEFHwArch. Its first value, though named HAILO8, is one that HailoRT runs nowhere. The 10H
 * and the 15H share 103. */
static const struct {
    uint64_t code;
    const char *arch;
} codes[] = {
    {1, "hailo8"},     {2, "hailo8"},     {3, "hailo8l"},    {4, "hailo15m"},
    {5, "hailo10h"},   {6, "hailo15l"},   {103, "hailo10h"}, {104, "hailo15h"},
    {105, "hailo15h"}, {106, "hailo15l"}, {108, "hailo12l"},
};

/* Each chip, and the others whose models it runs too. */
static const char *const chips[][3] = {
    {"hailo8", "hailo8l"},
    {"hailo8l"},
    {"hailo10h", "hailo15h", "hailo15m"},
    {"hailo15h", "hailo10h", "hailo15m"},
    {"hailo15m"},
    {"hailo15l"},
    {"hailo12l"},
};

const char *hailo_hef_chip(uint64_t code)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(codes); i++)
        if (codes[i].code == code)
            return codes[i].arch;
    return NULL;
}

bool hailo_hef_runs_on(const char *model_arch, const char *chip_arch)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(chips); i++)
        for (size_t n = 0; n < ACCEL_LENGTH_OF(*chips) && strcmp(chips[i][0], chip_arch) == 0; n++)
            if (chips[i][n] && strcmp(chips[i][n], model_arch) == 0)
                return true;
    return false;
}

bool hailo_hef_is_chip(const char *arch)
{
    return hailo_hef_runs_on(arch, arch);
}

uint32_t hailo_hef_needs(uint32_t version, uint64_t extensions)
{
    /* The newest version, and the first extension that it does not know, of each release. */
    static const uint32_t releases[][3] = {
        {HAILO_RELEASE(4, 17), 1, 30},
        {HAILO_RELEASE(4, 20), 2, 30},
        {HAILO_RELEASE(4, 21), 3, 33},
        {HAILO_RELEASE(5, 0), 3, 36},
    };
    uint32_t outdated = extensions & EXTENSION(PERIPH_CALCULATION) ? 0 : HAILO_HEF_OUTDATED;
    bool is_known = !(extensions & (EXTENSION(7) | EXTENSION(8))); /* no release takes these */
    for (size_t i = 0; is_known && i < ACCEL_LENGTH_OF(releases); i++)
        if (version <= releases[i][1] && extensions < EXTENSION(releases[i][2]))
            return outdated | releases[i][0];
    return outdated | UNKNOWN_RELEASE;
}

static bool is_too_old(uint32_t needs, uint32_t release)
{
    return (needs & HAILO_HEF_OUTDATED) && release >= FIRST_TO_REQUIRE_IT;
}

static uint32_t oldest_of(uint32_t needs)
{
    return needs & ~(uint32_t)HAILO_HEF_OUTDATED;
}

static uint32_t last_in_line(uint32_t release)
{
    return release < HAILO_RELEASE(5, 0) ? HAILO_LAST_4 : HAILO_LAST_5;
}

/* A release that is newer than these rules may have learnt anything. */
bool hailo_hef_is_refused(uint32_t needs, uint32_t release)
{
    return is_too_old(needs, release) ||
           (release && release < oldest_of(needs) && release <= last_in_line(release));
}

const char *hailo_hef_explain(const accel_host *host, uint32_t needs, uint32_t release,
                              const char **out_remedy)
{
    uint32_t oldest = oldest_of(needs);
    const char *name = host->format(host, "HailoRT %u.%u", release / 100, release % 100);
    bool upgrade_helps = !(needs & HAILO_HEF_OUTDATED) && oldest <= last_in_line(release);
    *out_remedy = host->format(
        host, "%s it with the Dataflow Compiler that goes with %s.",
        upgrade_helps ? "Upgrade HailoRT and its driver, or compile" : "Compile", name);
    if (is_too_old(needs, release))
        return host->format(host, "is from a compiler too old for %s: 4.20 was the last to take it",
                            name);
    if (oldest == UNKNOWN_RELEASE)
        return host->format(host, "uses an extension that %s does not know", name);
    return host->format(host, "needs HailoRT %u.%u or later, not %u.%u", oldest / 100, oldest % 100,
                        release / 100, release % 100);
}
