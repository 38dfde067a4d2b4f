#include "output_files.h"

#include "text.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct destination {
    char path[PATH_MAX];   /* Absolute, with symbolic links followed. Empty if not wanted. */
    char folder[PATH_MAX]; /* Where the draft goes. */
    bool exists;
    bool is_stream; /* A device or a pipe, such as /dev/null: written in place, never replaced. */
    mode_t mode;
} destination;

enum { DRAFT_NAME_BYTES = PATH_MAX + 32 };

/* The drafts that exist now. They are global for the signal handler. */
static char drafts[MAX_OUTPUT_FILES][DRAFT_NAME_BYTES];

bool unwritable(const char *path, int error, failure *why) {
    return REFUSE(why, "%s: cannot write it: %s", path, strerror(error));
}

/* ---- Destinations ---------------------------------------------------------------------------- */

static mode_t new_file_mode(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Returns 0 or an error number. */
static int resolve(const char *path, destination *to) {
    char name[PATH_MAX];
    if (snprintf(name, sizeof name, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    struct stat status;
    to->exists = stat(path, &status) == 0;
    if (!to->exists && errno != ENOENT)
        return errno;
    if (to->exists ? S_ISDIR(status.st_mode) : path[strlen(path) - 1] == '/')
        return EISDIR;
    if (to->exists && access(path, W_OK) != 0)
        return errno;

    to->mode = to->exists ? status.st_mode & 0777 : new_file_mode();
    to->is_stream = to->exists && !S_ISREG(status.st_mode);
    if (to->exists && !to->is_stream && !realpath(path, name))
        return errno;
    memcpy(to->path, name, sizeof name);
    if (to->is_stream)
        return 0;

    if (!realpath(dirname(to->path), to->folder) || access(to->folder, W_OK | X_OK) != 0)
        return errno;
    const int length = snprintf(to->path, PATH_MAX, "%s/%s", to->folder, basename(name));
    return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

static bool resolve_all(const output_file *files, int count, destination *to, failure *why) {
    for (int i = 0; i < count; i++) {
        if (!files[i].path)
            continue;
        const int error = resolve(files[i].path, &to[i]);
        if (error)
            return unwritable(files[i].path, error, why);
        for (int earlier = 0; earlier < i; earlier++)
            if (!to[i].is_stream && strcmp(to[earlier].path, to[i].path) == 0)
                return REFUSE(why, "%s: two results cannot go to the same file", files[i].path);
    }
    return true;
}

bool output_files_check(const output_file *files, int count, failure *why) {
    destination to[MAX_OUTPUT_FILES] = {0};
    return resolve_all(files, count, to, why);
}

/* ---- Drafts ---------------------------------------------------------------------------------- */

static void remove_drafts(void) {
    for (int i = 0; i < MAX_OUTPUT_FILES; i++) {
        if (drafts[i][0])
            unlink(drafts[i]);
        drafts[i][0] = '\0';
    }
}

static void remove_drafts_and_stop(int signal_number) {
    remove_drafts();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void guard_drafts_against_signals(void) {
    static const int stopping[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (int i = 0; i < LENGTH_OF(stopping); i++)
        if (signal(stopping[i], remove_drafts_and_stop) == SIG_IGN)
            signal(stopping[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size then fails the write, as a full disk does. */
}

static FILE *open_draft(const destination *to, char *draft) {
    if (to->is_stream)
        return fopen(to->path, "wb");
    snprintf(draft, DRAFT_NAME_BYTES, "%s/.oriel-draft-XXXXXX", to->folder);
    const int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return NULL;
    fchmod(descriptor, to->mode); /* Some file systems have no modes; the data matters more. */
    FILE *stream = fdopen(descriptor, "wb");
    if (!stream)
        close(descriptor);
    return stream;
}

static bool write_draft(const output_file *file, const destination *to, char *draft, failure *why) {
    FILE *stream = open_draft(to, draft);
    if (!stream)
        return unwritable(file->path, errno, why);
    file->write(file->context, stream);
    const bool written =
        !ferror(stream) && fflush(stream) == 0 && (to->is_stream || fsync(fileno(stream)) == 0);
    const int write_error = errno;
    const bool closed = fclose(stream) == 0;
    return (written && closed) || unwritable(file->path, written ? errno : write_error, why);
}

/* Renames draft `i` and those after it. If a later one fails, what this one replaced is put back
 * from a hard link. */
static bool publish(const destination to[MAX_OUTPUT_FILES], int i, failure *why) {
    if (i == MAX_OUTPUT_FILES)
        return true;
    if (!drafts[i][0])
        return publish(to, i + 1, why);

    char backup[DRAFT_NAME_BYTES + 1];
    snprintf(backup, sizeof backup, "%.*s~", DRAFT_NAME_BYTES - 1, drafts[i]);
    const bool backed_up = to[i].exists && link(to[i].path, backup) == 0;
    const bool renamed = rename(drafts[i], to[i].path) == 0 || unwritable(to[i].path, errno, why);
    const bool published = renamed && publish(to, i + 1, why);
    if (renamed && !published && !to[i].exists)
        unlink(to[i].path);
    if (backed_up && renamed && !published)
        rename(backup, to[i].path);
    else if (backed_up)
        unlink(backup);
    return published;
}

bool output_files_write(const output_file *files, int count, failure *why) {
    destination to[MAX_OUTPUT_FILES] = {0};
    bool written = resolve_all(files, count, to, why);
    guard_drafts_against_signals();
    for (int i = 0; written && i < count; i++)
        written = !files[i].path || write_draft(&files[i], &to[i], drafts[i], why);
    written = written && publish(to, 0, why);
    remove_drafts();
    return written;
}

const char *output_draft_begin(const char *path, failure *why) {
    destination to = {0};
    int error = resolve(path, &to);
    if (!error && to.is_stream)
        error = ESPIPE;
    if (!error) {
        guard_drafts_against_signals();
        FILE *stream = open_draft(&to, drafts[0]);
        if (stream && fclose(stream) == 0)
            return drafts[0];
        error = errno;
    }
    unwritable(path, error, why);
    return NULL;
}

bool output_draft_end(const char *path, bool complete, failure *why) {
    destination to[MAX_OUTPUT_FILES] = {0};
    const bool published =
        complete && resolve_all(&(output_file){.path = path}, 1, to, why) && publish(to, 0, why);
    remove_drafts();
    return published;
}
