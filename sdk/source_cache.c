/* Compiled source in the cache. An entry is the compiler's log, a NUL, and the code.
 *
 * No compiler here tells which headers it read. So every file that a directive might mean is
 * hashed, whether its #if holds or not, and one that is nowhere to be found is the compiler's own.
 */
#include <accel/sdk/source.h>

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define BLANKS " \t\r\n"

enum {
    MAX_DIRECTORIES = 64,
    MAX_HEADERS = 512,
    MAX_HEADER_BYTES = 16 << 20,
    MAX_DEPTH = 24,
};

typedef struct span {
    const char *start;
    int length;
} span;

typedef struct search {
    uint64_t hash;
    bool is_lost; /* some header cannot be told */
    span directories[MAX_DIRECTORIES];
    size_t directory_count;
    struct {
        dev_t device;
        ino_t inode;
    } seen[MAX_HEADERS];
    size_t seen_count;
    int depth;
} search;

static void scan(search *s, const char *text, span directory);

static span directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (span){path, (int)(slash + 1 - path)} : (span){".", 1};
}

static bool is_new(search *s, const struct stat *file)
{
    for (size_t i = 0; i < s->seen_count; i++)
        if (s->seen[i].device == file->st_dev && s->seen[i].inode == file->st_ino)
            return false;
    if (s->seen_count == MAX_HEADERS || file->st_size > MAX_HEADER_BYTES || s->depth == MAX_DEPTH) {
        s->is_lost = true;
        return false;
    }
    s->seen[s->seen_count].device = file->st_dev;
    s->seen[s->seen_count++].inode = file->st_ino;
    return true;
}

static void add_file(search *s, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        s->is_lost |= errno == ENOMEM;
        return;
    }
    if (!S_ISREG(file.st_mode) || !is_new(s, &file))
        return;
    size_t bytes = (size_t)file.st_size;
    char *text = calloc(1, bytes + 1);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_read = text && fd >= 0 && read(fd, text, bytes) == (ssize_t)bytes;
    if (fd >= 0)
        close(fd);
    s->is_lost |= !is_read;
    if (is_read) {
        s->hash = accel_hash(accel_hash_text(s->hash, path), text, bytes);
        s->depth++;
        scan(s, text, directory_of(path));
        s->depth--;
    }
    free(text);
}

static void add_within(search *s, span directory, span name)
{
    char *path;
    if (asprintf(&path, "%.*s/%.*s", *name.start == '/' ? 0 : directory.length, directory.start,
                 name.length, name.start) < 0) {
        s->is_lost = true;
        return;
    }
    add_file(s, path);
    free(path);
}

static void add_header(search *s, span name, span beside)
{
    add_within(s, beside, name);
    for (size_t i = 0; i < s->directory_count && !s->is_lost; i++)
        add_within(s, s->directories[i], name);
}

/* at is just after a keyword. */
static void add_named(search *s, const char *at, span beside)
{
    while (isalpha((unsigned char)*at) || *at == '_')
        at++;
    at += strspn(at, " \t(");
    if (*at == '"' || *at == '<')
        add_header(s, (span){at + 1, (int)strcspn(at + 1, *at == '"' ? "\"\n" : ">\n")}, beside);
    else
        s->is_lost = true;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void scan(search *s, const char *text, span directory)
{
    for (const char *at = text; !s->is_lost && (at = strchr(at, '#'));) {
        at += 1 + strspn(at + 1, " \t");
        if (starts_with(at, "include") || starts_with(at, "import") || starts_with(at, "embed"))
            add_named(s, at, directory);
        else if (*at == '\\' || starts_with(at, "/*"))
            s->is_lost = true;
    }
    for (const char *at = text; !s->is_lost && (at = strstr(at, "__has_include")); at++)
        if (*(at + strcspn(at, "()\n")) == '(')
            add_named(s, at, directory);
}

static void add_directory(search *s, span name)
{
    char path[PATH_MAX];
    struct stat file;
    snprintf(path, sizeof path, "%.*s", name.length, name.start);
    if (stat(path, &file) != 0 || !S_ISDIR(file.st_mode))
        return;
    if (s->directory_count < MAX_DIRECTORIES)
        s->directories[s->directory_count++] = name;
    else
        s->is_lost = true;
}

static void add_forced_header(search *s, span name)
{
    add_header(s, name, (span){".", 1});
}

/* The part of an option that could be a path. */
static span path_in(span word)
{
    static const char *const prefixes[] = {"-I",       "-isystem", "-iquote", "-idirafter",
                                           "-include", "-imacros", "@"};
    const char *end = word.start + word.length;
    const char *at = word.start;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(prefixes); i++)
        if (starts_with(word.start, prefixes[i]))
            at = word.start + strlen(prefixes[i]);
    if (at == word.start && *at == '-') {
        at = memchr(at, '=', (size_t)word.length);
        at = at && word.start[1] == '-' ? at : end;
    }
    at += at < end && *at == '=';
    return (span){at, (int)(end - at)};
}

static void visit_words(search *s, const char *text, const char *separators,
                        void (*visit)(search *, span))
{
    for (size_t length; text && *(text += strspn(text, separators)); text += length) {
        length = strcspn(text, separators);
        span path = path_in((span){text, (int)length});
        /* Only the compiler knows how it reads quotes. */
        s->is_lost |= path.length && strcspn(path.start, "\"'\\") < (size_t)path.length;
        if (path.length)
            visit(s, path);
    }
}

static void visit_options(search *s, const accel_module_loader *loader,
                          const accel_compiler *compiler, void (*visit)(search *, span))
{
    visit_words(s, loader->build_options, BLANKS, visit);
    for (const char *const *name = compiler->variables; name && *name; name++)
        visit_words(s, secure_getenv(*name), BLANKS ":", visit);
}

static bool hash_headers(const accel_module_loader *loader, const accel_compiler *compiler,
                         uint64_t *out_hash)
{
    const accel_module_file *file = loader->file;
    span beside = file->is_file ? directory_of(file->name) : directory_of("");
    search s = {.directories = {{".", 1}, beside, directory_of(file->name)}, .directory_count = 3};
    visit_options(&s, loader, compiler, add_directory);
    visit_options(&s, loader, compiler, add_forced_header);
    scan(&s, file->data, beside);
    *out_hash = s.hash;
    return !s.is_lost;
}

uint64_t accel_header_stamp(const accel_module_loader *loader, const accel_compiler *compiler)
{
    uint64_t stamp;
    if (hash_headers(loader, compiler, &stamp))
        return stamp;
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return accel_hash((uint64_t)getpid(), &now, sizeof now);
}

/* False if there is to be no entry. */
static bool name_entry(const accel_module_loader *loader, const accel_compiler *compiler,
                       char out_entry[PATH_MAX])
{
    const accel_module_file *file = loader->file;
    const char *directory = loader->cache_directory(loader);
    uint64_t hash = accel_hash(compiler->identity, file->data, file->bytes);
    hash = accel_hash_text(accel_hash_text(hash, file->name), loader->build_options);
    for (const char *const *name = compiler->variables; name && *name; name++)
        hash = accel_hash_text(hash, secure_getenv(*name));
    return directory &&
           snprintf(out_entry, PATH_MAX, "%s/%016" PRIx64 ".code", directory, hash) < PATH_MAX;
}

/* The code of an entry, from malloc. Its log goes to the loader. */
static char *recall(const char *entry, uint64_t stamp, const accel_module_loader *loader,
                    size_t *out_bytes)
{
    accel_bytes content = accel_cache_map(entry, stamp);
    const uint8_t *log_end = content.size ? memchr(content.start, '\0', content.size) : NULL;
    size_t bytes = log_end ? (size_t)(content.start + content.size - log_end) - 1 : 0;
    char *code = bytes ? calloc(1, bytes + 1) : NULL;
    if (code) {
        memcpy(code, log_end + 1, *out_bytes = bytes);
        snprintf(loader->log, loader->log_bytes, "%s", (const char *)content.start);
    }
    accel_cache_unmap(content);
    return code;
}

static void keep(const char *entry, uint64_t stamp, const char *log, accel_bytes code)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", entry);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return;
    struct iovec parts[] = {{(void *)log, strlen(log) + 1}, {(void *)code.start, code.size}};
    bool is_whole = writev(fd, parts, 2) == (ssize_t)(parts[0].iov_len + code.size);
    if (close(fd) == 0 && is_whole)
        accel_cache_store(draft, entry, stamp);
    else
        unlink(draft);
}

accel_status accel_load_source(accel_module_loader *loader, const accel_compiler *compiler,
                               void *user)
{
    char entry[PATH_MAX];
    uint64_t stamp;
    if (!name_entry(loader, compiler, entry) || !hash_headers(loader, compiler, &stamp))
        return compiler->build(user, NULL);
    size_t bytes = 0;
    char *recalled = recall(entry, stamp, loader, &bytes);
    if (recalled) {
        accel_status status = compiler->load(user, recalled, bytes);
        loader->from_cache = status == ACCEL_OK;
        if (status == ACCEL_OK || status == ACCEL_ERROR_DEVICE_LOST)
            return status;
        *loader->log = '\0';
    }
    accel_bytes code = {0};
    accel_status status = compiler->build(user, &code);
    uint64_t after; /* a header may have been saved while the compiler ran */
    if (status == ACCEL_OK && code.size && hash_headers(loader, compiler, &after) && after == stamp)
        keep(entry, stamp, loader->log, code);
    return status;
}
