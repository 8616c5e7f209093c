#include "snapshot/redact.h"

#include "os/system.h"

#include <string.h>

#define FIRST_STAND_IN "user"
#define STAND_IN "hidden-"
#define PATH_ENDS ":;\"()%\t\r\n"
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef enum zone {
    ZONE_OPEN,    /* only the names of known users are hidden */
    ZONE_HOMES,   /* the next name is a user's, or that of a group of users */
    ZONE_PRIVATE, /* any name may be a user's */
} zone;

static bool is_letter(char c)
{
    return (ax_lower(c) >= 'a' && ax_lower(c) <= 'z') || (unsigned char)c >= 0x80;
}

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && !ax_matches_pattern(text, *patterns))
        patterns++;
    return *patterns != NULL;
}

/* The kernel and the distribution chose these names, and a scan looks for them. Boards come with
 * a user who is named after their vendor, as these files are. "//" is the start of a URL. */
static bool is_system_path(const char *path)
{
    return matches_any(path, LIST("/sys/*", "/proc/*", "/dev/*", "/usr/*", "/lib/*", "/lib64/*",
                                  "/etc/*", "//*")) &&
           !matches_any(path, LIST("/dev/shm/*", "/usr/local/*", "/usr/home/*", "/usr/users/*",
                                   "/usr/people/*", "/etc/ld.so.conf.d/*", "//home/*"));
}

static bool holds_homes(const char *name)
{
    return matches_any(name, LIST("home", "homes", "home-*", "home_*", "homedir*", "users", "Users",
                                  "people", "staff", "students", "u")) ||
           (ax_starts_with(name, "home") && ax_is_digit(name[4]));
}

/* Clusters give each user a folder somewhere below these. */
static bool holds_private_folders(const char *name, bool is_top)
{
    return matches_any(name, LIST("scratch*", "media")) ||
           (is_top && matches_any(name, LIST("afs", "beegfs*", "cluster", "data*", "gpfs*", "user",
                                             "lustre*", "net", "nfs*", "proj*", "storage*")));
}

/* From here on, a package has chosen the names. */
static bool starts_package(const char *name)
{
    return matches_any(name, LIST("bin", "etc", "lib", "lib64", "share", ".info"));
}

/* Such as "python3.11": it says which release this is, and no user is called that. */
static bool has_version(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot && dot > name && ax_is_digit(dot[-1]) && ax_is_digit(dot[1]);
}

static bool is_stand_in(const char *name)
{
    return ax_equal(name, FIRST_STAND_IN) || ax_starts_with(name, STAND_IN);
}

static bool is_plain(const char *name)
{
    return !*name || is_stand_in(name) || starts_package(name) || holds_homes(name) ||
           matches_any(name, LIST(".", "..", "root"));
}

static bool tells_nothing(const char *name)
{
    return is_plain(name) || has_version(name) || strstr(name, ".so") || strstr(name, ".icd") ||
           matches_any(name, LIST(".local", ".venv", "venv", "envs", "compat", "stubs"));
}

static size_t position_in(ax_arena *arena, const char ***names, size_t *count, const char *name)
{
    size_t position = 0;
    while (position < *count && !ax_equal((*names)[position], name))
        position++;
    if (position == *count)
        AX_APPEND(arena, *names, *count, ax_copy(arena, name));
    return position;
}

static void learn_user(ax_redactor *r, const char *name)
{
    if (name && !is_plain(name))
        position_in(r->arena, &r->users, &r->user_count, name);
}

static void add_stand_in(ax_redactor *r, ax_text *out, const char *name)
{
    size_t position = position_in(r->arena, &r->hidden, &r->hidden_count, name);
    if (position)
        ax_text_printf(out, STAND_IN "%zu", position);
    else
        ax_text_printf(out, FIRST_STAND_IN);
}

/* Each name is looked up once, since that may go over the network. */
static void learn_account(ax_redactor *r, const char *name)
{
    size_t count = r->looked_up_count;
    if (is_letter(*name) &&
        position_in(r->arena, &r->looked_up, &r->looked_up_count, name) == count &&
        ax_is_person(name))
        learn_user(r, name);
}

/* The name itself, or a part as in "build-of-ada", may be an account's. */
static void learn_accounts(ax_redactor *r, const char *name)
{
    size_t count;
    const char **parts = ax_split(r->arena, name, "-_.@ ", &count);
    for (size_t i = 0; i < count; i++)
        learn_account(r, parts[i]);
    learn_account(r, name);
}

/* The longest name of a user that stands at this place as a word of its own, or NULL. */
static const char *user_at(const ax_redactor *r, const char *name, const char *at)
{
    const char *found = NULL;
    for (size_t i = 0; i < r->user_count && (at == name || !is_letter(at[-1])); i++) {
        const char *user = r->users[i];
        if (ax_starts_with_folded(at, user) && !is_letter(at[strlen(user)]) &&
            (!found || strlen(user) > strlen(found)))
            found = user;
    }
    return found;
}

static void add_without_users(ax_redactor *r, ax_text *out, const char *name)
{
    bool is_fixed = is_plain(name) || (ax_starts_with(name, "lib") && strstr(name, ".so"));
    if (!is_fixed)
        learn_accounts(r, name);
    for (const char *at = name; *at;) {
        const char *user = is_fixed ? NULL : user_at(r, name, at);
        if (user)
            add_stand_in(r, out, user);
        else
            ax_text_add(out, at, 1);
        at += user ? strlen(user) : 1;
    }
}

static zone add_name(ax_redactor *r, ax_text *out, const char *name, zone in, bool is_top)
{
    if (in == ZONE_OPEN || tells_nothing(name)) {
        add_without_users(r, out, name);
    } else {
        add_stand_in(r, out, name);
        if (in == ZONE_HOMES)
            learn_user(r, name);
    }
    if (holds_homes(name))
        return ZONE_HOMES;
    if (starts_package(name))
        return ZONE_OPEN;
    return in != ZONE_OPEN || holds_private_folders(name, is_top) ? ZONE_PRIVATE : ZONE_OPEN;
}

/* A blank, comma or quote ends a path in a sentence, unless the path goes on after it, as in
 * "/Users/Ada O'Neill/lib". If the text is a path alone, it always does. */
static size_t name_length(const char *name, zone in, bool is_alone)
{
    size_t length = strcspn(name, "/ ,'" PATH_ENDS);
    size_t longer = strcspn(name, "/" PATH_ENDS);
    size_t blanks = 0;
    for (size_t i = length; i < longer; i++)
        blanks += name[i] == ' ';
    bool goes_on = name[longer] == '/' ? longer && !strchr(" ,'", name[longer - 1]) : is_alone;
    if (in != ZONE_OPEN && goes_on && blanks <= 3)
        return longer;
    bool ends_sentence = length > 2 && name[length - 1] == '.' && name[length] != '/' && !is_alone;
    return length - ends_sentence;
}

/* Returns where the path ends. */
static const char *add_path(ax_redactor *r, ax_text *out, const char *path, bool is_alone)
{
    const char *at = path;
    if (is_system_path(path)) {
        at += strcspn(path, " ,'" PATH_ENDS);
        ax_text_add(out, path, (size_t)(at - path));
        return at;
    }
    for (zone in = ZONE_OPEN; *at == '/';) {
        size_t length = name_length(at + 1, in, is_alone);
        ax_text_add(out, "/", 1);
        in = add_name(r, out, ax_copy_n(r->arena, at + 1, length), in, at == path);
        at += 1 + length;
    }
    return at;
}

ax_redactor ax_redactor_begin(ax_arena *arena)
{
    ax_redactor r = {.arena = arena};
    learn_user(&r, ax_own_user_name(arena));
    for (const char *const *item = ax_process_environment(); item && *item; item++)
        if (matches_any(*item, LIST("USER=*", "LOGNAME=*", "SUDO_USER=*")))
            learn_user(&r, strchr(*item, '=') + 1);
        else if (ax_starts_with(*item, "HOME=/"))
            learn_user(&r, ax_base_name(*item));
    return r;
}

const char *ax_redact(ax_redactor *redactor, const char *text)
{
    if (!text || !strchr(text, '/'))
        return text;
    ax_text out = {0};
    for (const char *at = text; *at;) {
        size_t plain = strcspn(at, "/");
        ax_text_add(&out, at, plain);
        at += plain;
        /* The slash of "GT/s" starts no path. One after an escape, as in a probe's answers, does.
         */
        bool in_word = at > text && (is_letter(at[-1]) || ax_is_digit(at[-1])) &&
                       !(at - text >= 3 && at[-3] == '%');
        if (*at && in_word && !ax_starts_with(at, "/home/"))
            ax_text_add(&out, at++, 1);
        else if (*at)
            at = add_path(redactor, &out, at, at == text);
    }
    return ax_text_keep(&out, redactor->arena);
}
