/* The drivers' manifests, found by the loader's rules. This goes round the host's file services,
 * which would record the paths in snapshots, and they may well name a user. */
#include "backend.h"

#include <dirent.h>
#include <limits.h>
#include <sys/auxv.h>

enum {
    MAX_MANIFESTS = 128
};

typedef struct search {
    const accel_host *host;
    const char **found;
    size_t count;
} search;

/* Like the loader, a privileged program obeys none. */
static const char *variable(const accel_host *host, const char *name, const char *otherwise)
{
    const char *value = getauxval(AT_SECURE) ? NULL : host->getenv(host, name);
    return value && *value ? value : otherwise;
}

static bool is_manifest(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, ".json") == 0;
}

static int is_manifest_entry(const struct dirent *file)
{
    return is_manifest(file->d_name);
}

/* A directory is often on the search path twice. An absolute name is kept, since a library's
 * relative path starts from there. */
static void add_file(search *s, const char *path)
{
    char real[PATH_MAX];
    char other[PATH_MAX];
    bool exists = realpath(path, real);
    if (exists && *path != '/')
        path = s->host->format(s->host, "%s", real);
    for (size_t i = 0; exists && i < s->count; i++)
        if (realpath(s->found[i], other) && strcmp(real, other) == 0)
            return;
    if (s->count < MAX_MANIFESTS)
        s->found[s->count++] = path;
}

static void add_directory(search *s, const char *path)
{
    struct dirent **files;
    int count = scandir(path, &files, is_manifest_entry, versionsort);
    for (int i = 0; i < count; i++) {
        add_file(s, s->host->format(s->host, "%s/%s", path, files[i]->d_name));
        free(files[i]);
    }
    if (count >= 0)
        free(files);
}

static void add_each(search *s, const char *list, const char *suffix)
{
    while (list && *(list += strspn(list, ":"))) {
        size_t length = strcspn(list, ":");
        const char *path = s->host->format(s->host, "%.*s%s", (int)length, list, suffix);
        (is_manifest(path) ? add_file : add_directory)(s, path);
        list += length;
    }
}

static const char *under_home(const accel_host *host, const char *name, const char *folder)
{
    const char *home = variable(host, "HOME", NULL);
    return variable(host, name, home ? host->format(host, "%s/%s", home, folder) : NULL);
}

const char *const *vulkan_list_manifests(const accel_host *host)
{
    static const char *const none[] = {NULL};
    search s = {host, host->alloc(host, MAX_MANIFESTS + 1, sizeof *s.found), 0};
    if (!s.found)
        return none;
    const char *chosen =
        variable(host, "VK_DRIVER_FILES", variable(host, "VK_ICD_FILENAMES", NULL));
    add_each(&s, chosen ? chosen : variable(host, "VK_ADD_DRIVER_FILES", NULL), "");
    if (chosen)
        return s.found;
    const char *const places[] = {
        under_home(host, "XDG_CONFIG_HOME", ".config"),
        variable(host, "XDG_CONFIG_DIRS", "/etc/xdg"),
        "/etc:/run/opengl-driver/share", /* NixOS builds its loader for the second */
        under_home(host, "XDG_DATA_HOME", ".local/share"),
        variable(host, "XDG_DATA_DIRS", "/usr/local/share:/usr/share"),
    };
    for (size_t i = 0; i < ACCEL_LENGTH_OF(places); i++)
        add_each(&s, places[i], "/vulkan/icd.d");
    return s.found;
}

/* The loader has accepted the file, so this only has to find one string in it. */
const char *vulkan_library_of(const accel_host *host, const char *manifest)
{
    static const char key[] = "\"library_path\"";
    const char *text = *manifest == '/' ? host->read_text(host, "%s", manifest) : NULL;
    const char *at = text ? strstr(text, key) : NULL;
    at = at ? strchr(at + strlen(key), '"') : NULL;
    char *path = at ? host->alloc(host, strlen(at), 1) : NULL;
    if (!path)
        return NULL;
    for (char *to = path; *++at && *at != '"'; *to++ = *at)
        at += *at == '\\' && at[1];
    if (*path == '/' || !strchr(path, '/'))
        return path;
    return host->format(host, "%.*s/%s", (int)(strrchr(manifest, '/') - manifest), manifest, path);
}

/* The notes of sleeping cards keep the host from probing. Vulkan also reaches those that their
 * vendor's backend counts as out of reach, such as one under nouveau. */
bool vulkan_probe_is_wanted(const accel_host *host)
{
    if (!*vulkan_list_manifests(host)) {
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE, "no Vulkan driver is installed");
        return false;
    }
    /* The helper loads the copy that is found here. */
    if (host->find_library(host, VULKAN_LOADER, NULL))
        vulkan_note_cards(host, true);
    return true;
}
