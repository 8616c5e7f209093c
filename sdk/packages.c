#include <accel/sdk/packages.h>
#include <dlfcn.h>
#include <string.h>

enum {
    OTHER_DIRECTORIES = 8 /* beside those of PYTHONPATH, and with the NULL */
};

/* A wheel has its modules below PREFIX/libexec/libaccel. */
static const char *own_prefix(const accel_host *host)
{
    static const char place[] = "/libexec/libaccel/";
    Dl_info own;
    const char *end = dladdr(place, &own) ? strstr(own.dli_fname, place) : NULL;
    return end ? host->format(host, "%.*s", (int)(end - own.dli_fname), own.dli_fname) : NULL;
}

const char *const *accel_package_directories(const accel_host *host, const char *folder,
                                             const char *last)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    static const char *const none[1];
    const char *path = host->getenv(host, "PYTHONPATH");
    size_t room = 1 + OTHER_DIRECTORIES;
    for (const char *c = path; c && *c; c++)
        room += *c == ':';
    const char **list = host->alloc(host, room, sizeof *list);
    if (!list)
        return none;
    const char **next = list;
    while (path && *(path += strspn(path, ":"))) {
        int length = (int)strcspn(path, ":");
        *next++ = host->format(host, "%.*s/%s", length, path, folder);
        path += length;
    }
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *prefix = host->getenv(host, variables[i]);
        if (!prefix || !*prefix)
            continue;
        *next++ = host->format(host, "%s/lib", prefix);
        *next++ = host->format(host, "%s/lib/python3*/site-packages/%s", prefix, folder);
    }
    const char *own = own_prefix(host);
    if (own) {
        *next++ = host->format(host, "%s/lib/python3*/site-packages/%s", own, folder);
        *next++ = host->format(host, "%s/lib/python3*/dist-packages/%s", own, folder);
    }
    *next = last;
    return list;
}
