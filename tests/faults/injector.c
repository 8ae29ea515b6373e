/* The linker's --wrap sends tutti's system calls here; tests/CMakeLists.txt lists them. */
#include "tests/faults/injector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/faults/disk.h"

typedef enum { READS, REMOVES, STORES } effect_t;

typedef struct {
    bool happens;
    int error; /* that the caller is told of, or 0 */
} fate_t;

static struct {
    fault_t fault;
    size_t calls_left;
    const char *struck;
    int running;
    int victim;
} injector;

void injector_arm(fault_t fault, size_t call) {
    injector.fault = fault;
    injector.calls_left = call;
    injector.struck = NULL;
}

const char *injector_struck(void) {
    return injector.struck;
}

void injector_run_as(int process) {
    injector.running = process;
}

bool injector_has_killed(int process) {
    return injector.struck && injector.fault == FAULT_KILL && injector.victim == process;
}

/* To be killed before a read is to be killed before the next change, and a read whose reply is lost
 * has simply failed. */
static bool can_touch(fault_t fault, effect_t effect) {
    return fault == FAULT_FAILURE || effect == STORES ||
           (effect == REMOVES && fault != FAULT_FULL_DISK);
}

static fate_t fate_of(const char *call, effect_t effect) {
    if (injector_has_killed(injector.running)) {
        return (fate_t){false, EIO};
    }
    if (injector.running == NO_PROCESS || injector.running == BYSTANDER ||
        !can_touch(injector.fault, effect)) {
        return (fate_t){true, 0};
    }
    bool strikes = injector.calls_left && --injector.calls_left == 0;
    if (strikes) {
        injector.struck = call;
        injector.victim = injector.running;
    }
    if (injector.struck && injector.fault == FAULT_FULL_DISK) {
        return (fate_t){false, ENOSPC};
    }
    return strikes ? (fate_t){injector.fault == FAULT_LOST_REPLY, EIO} : (fate_t){true, 0};
}

/* System calls. */

#define WRAPPED(type, name, ...)                            \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    type wrap_##name(__VA_ARGS__)

static int told(fate_t fate, int result) {
    if (fate.error) {
        errno = fate.error;
        return -1;
    }
    return result;
}

WRAPPED(int, openat, int parent, const char *path, int flags, ...) {
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    fate_t fate = fate_of("open", creates ? STORES : READS);
    int fd = fate.happens ? real_openat(parent, path, flags, 0600) : -1;
    if (fate.error && fd >= 0) {
        close(fd);
    }
    return told(fate, fd);
}

int wrap_open(const char *path, int flags, ...) __asm__("__wrap_open");
int wrap_open(const char *path, int flags, ...) {
    return wrap_openat(AT_FDCWD, path, flags);
}

WRAPPED(ssize_t, read, int fd, void *bytes, size_t size) {
    fate_t fate = fate_of("read", READS);
    return fate.error ? told(fate, 0) : real_read(fd, bytes, size);
}

WRAPPED(ssize_t, write, int fd, const void *bytes, size_t size) {
    bool was_struck = injector.struck;
    fate_t fate = fate_of("write", STORES);
    if (fate.error == ENOSPC && !was_struck && size > 1) {
        return real_write(fd, bytes, size / 2);
    }
    ssize_t written = fate.happens ? real_write(fd, bytes, size) : -1;
    return fate.error ? told(fate, 0) : written;
}

WRAPPED(int, fstatat, int parent, const char *path, struct stat *info, int flags) {
    fate_t fate = fate_of("stat", READS);
    return told(fate, fate.happens ? real_fstatat(parent, path, info, flags) : -1);
}

WRAPPED(int, mkdirat, int parent, const char *path, mode_t mode) {
    fate_t fate = fate_of("mkdir", STORES);
    return told(fate, fate.happens ? real_mkdirat(parent, path, mode) : -1);
}

int wrap_mkdir(const char *path, mode_t mode) __asm__("__wrap_mkdir");
int wrap_mkdir(const char *path, mode_t mode) {
    return wrap_mkdirat(AT_FDCWD, path, mode);
}

WRAPPED(int, linkat, int from_parent, const char *from, int to_parent, const char *to, int flags) {
    fate_t fate = fate_of("link", STORES);
    return told(fate, fate.happens ? real_linkat(from_parent, from, to_parent, to, flags) : -1);
}

WRAPPED(int, unlinkat, int parent, const char *path, int flags) {
    fate_t fate = fate_of("unlink", REMOVES);
    return told(fate, fate.happens ? real_unlinkat(parent, path, flags) : -1);
}

int wrap_rmdir(const char *path) __asm__("__wrap_rmdir");
int wrap_rmdir(const char *path) {
    return wrap_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

int wrap_fsync(int fd) __asm__("__wrap_fsync");
int wrap_fsync(int fd) {
    fate_t fate = fate_of("fsync", STORES);
    int running = injector.running;
    if (fate.happens && running != NO_PROCESS) {
        injector.running = NO_PROCESS;
        disk_sync(fd);
        injector.running = running;
    }
    return told(fate, 0);
}

/* Requests to an object store. */

static const store_methods_t *inner;

static status_t answer(fate_t fate, status_t status, failure_t *err) {
    if (!fate.error) {
        return status;
    }
    return fate.error == ENOSPC ? failure_set(err, STATUS_IO, "the bucket is full")
                                : failure_set(err, STATUS_UNAVAILABLE, "no reply");
}

static status_t publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    fate_t fate = fate_of("put", STORES);
    if (!fate.happens) {
        inner->abandon(store, draft);
    }
    return answer(fate, fate.happens ? inner->publish(store, draft, name, err) : STATUS_OK, err);
}

static status_t remove_file(store_t *store, const char *name, failure_t *err) {
    fate_t fate = fate_of("delete", REMOVES);
    return answer(fate, fate.happens ? inner->remove(store, name, err) : STATUS_OK, err);
}

static status_t admit_read(const char *call, failure_t *err) {
    return answer(fate_of(call, READS), STATUS_OK, err);
}

static status_t open_file(store_t *store, const char *name, int *fd, failure_t *err) {
    TRY(admit_read("download", err));
    return inner->open_file(store, name, fd, err);
}

static status_t get(store_t *store, const char *name, slice_t *bytes, arena_t *arena,
                    failure_t *err) {
    TRY(admit_read("get", err));
    return inner->get(store, name, bytes, arena, err);
}

static status_t file_exists(store_t *store, const char *name, bool *exists, failure_t *err) {
    TRY(admit_read("head", err));
    return inner->exists(store, name, exists, err);
}

static status_t list(store_t *store, const char *folder, listing_t *out, arena_t *arena,
                     failure_t *err) {
    TRY(admit_read("list", err));
    return inner->list(store, folder, out, arena, err);
}

static status_t list_after(store_t *store, const char *folder, const char *after, listing_t *out,
                           arena_t *arena, failure_t *err) {
    TRY(admit_read("list", err));
    return inner->list_after(store, folder, after, out, arena, err);
}

void injector_attach(store_t *store) {
    static store_methods_t methods;
    if (store->is_local) {
        return;
    }
    inner = store->methods;
    methods = *inner;
    methods.publish = publish;
    methods.remove = remove_file;
    methods.open_file = open_file;
    methods.get = get;
    methods.exists = file_exists;
    methods.list = list;
    methods.list_after = list_after;
    store->methods = &methods;
}
