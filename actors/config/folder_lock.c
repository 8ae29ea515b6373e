/* The locks are POSIX record locks, which end with their process and reveal its id. Unlike a stale
 * pid file, they cannot name an id that another process has since been given. */
#include "actors/config/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "actors/config/files.h"
#include "core/base/json.h"
#include "core/base/record.h"
#include "core/base/system.h"

#define LOCK_FILE "lock"
#define OUTCOME_FILE "reloaded.json"

/* Each is a byte of the lock file. */
typedef enum { LOCK_OWNER, LOCK_NODE, LOCK_RELOADER } lock_t;

enum { RELOAD_TIMEOUT_S = 30 };

static struct flock region_of(lock_t lock) {
    return (struct flock){.l_type = F_WRLCK, .l_start = lock, .l_len = 1};
}

static bool take(int fd, lock_t lock, int command) {
    struct flock region = region_of(lock);
    return TEMP_FAILURE_RETRY(fcntl(fd, command, &region)) == 0;
}

/* `process` is 0 for a holder in another namespace. */
static bool is_held(int fd, lock_t lock, pid_t *process) {
    struct flock region = region_of(lock);
    bool held = fcntl(fd, F_GETLK, &region) == 0 && region.l_type != F_UNLCK;
    *process = held ? MAXIMUM(region.l_pid, 0) : 0;
    return held;
}

static status_t open_lock(int *fd, const char *folder, arena_t *arena, failure_t *err) {
    const char *path = path_join(folder, LOCK_FILE, arena);
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return *fd < 0 ? failure_errno(err, "open %s", path) : STATUS_OK;
}

status_t folder_lock_take(int *fd, const char *folder, arena_t *arena, failure_t *err) {
    TRY(open_lock(fd, folder, arena, err));
    if (take(*fd, LOCK_OWNER, F_SETLK)) {
        return STATUS_OK;
    }
    pid_t owner;
    status_t status = failure_errno(err, "lock %s", folder);
    if (is_held(*fd, LOCK_OWNER, &owner)) {
        status = failure_set(err, STATUS_CONFLICT, "%s is in use by process %d", folder, owner);
    }
    close(*fd);
    return status;
}

status_t folder_lock_accept_reloads(int fd, failure_t *err) {
    return take(fd, LOCK_NODE, F_SETLK) ? STATUS_OK : failure_errno(err, "lock the node's folder");
}

status_t folder_lock_report(const char *folder, const failure_t *outcome, arena_t *arena,
                            failure_t *err) {
    value_t value = record_encode(failure_record(), outcome, arena);
    buffer_t json = {0};
    json_append(&json, &value);
    status_t status =
        public_file_write(path_join(folder, OUTCOME_FILE, arena), buffer_slice(&json), arena, err);
    buffer_free(&json);
    return status;
}

static status_t await_outcome(int fd, const char *path, arena_t *arena, failure_t *err) {
    int64_t deadline_ns = clock_now_ns() + RELOAD_TIMEOUT_S * SECOND_NS;
    for (pid_t node; !path_exists(path);) {
        if (!is_held(fd, LOCK_NODE, &node)) {
            return failure_set(err, STATUS_UNAVAILABLE, "the node stopped before it had reloaded");
        }
        if (clock_now_ns() > deadline_ns) {
            return failure_set(err, STATUS_INCOMPLETE, "process %d has not reloaded in %d s", node,
                               RELOAD_TIMEOUT_S);
        }
        nanosleep(&(struct timespec){.tv_nsec = 5 * MILLISECOND_NS}, NULL);
    }
    slice_t json;
    value_t value;
    failure_t outcome = {0};
    TRY(path_read_all(path, &json, arena, err));
    TRY(json_parse(&value, json, arena, err));
    TRY(record_decode(failure_record(), &outcome, &value, arena, err));
    *err = outcome;
    return outcome.code ? failure_wrap(err, "the node goes on as it was") : STATUS_OK;
}

static status_t request_reload(int fd, const char *folder, arena_t *arena, failure_t *err) {
    const char *path = path_join(folder, OUTCOME_FILE, arena);
    if (!take(fd, LOCK_RELOADER, F_SETLKW) || (unlink(path) && errno != ENOENT)) {
        return failure_errno(err, "write to %s", folder);
    }
    pid_t node;
    if (!is_held(fd, LOCK_NODE, &node) || node == 0) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "the configuration is sound, but no node here is running from %s",
                           folder);
    }
    return kill(node, SIGHUP) ? failure_errno(err, "signal process %d", node)
                              : await_outcome(fd, path, arena, err);
}

status_t folder_lock_ask_reload(const char *folder, arena_t *arena, failure_t *err) {
    int fd;
    TRY(open_lock(&fd, folder, arena, err));
    status_t status = request_reload(fd, folder, arena, err);
    close(fd);
    return status;
}
