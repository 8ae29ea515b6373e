#include "actors/gateway/server/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/thread.h"

enum { INTERVAL_MS = 100 };

struct log_file {
    buffer_t path; /* empty for standard error */
    int fd;
    pthread_t thread;
    atomic_bool stopping;
    _Atomic uint64_t dropped;
    uint64_t reported; /* the dropped lines that the log has mentioned */
    bool is_mid_line;  /* after a write that failed half way */

    pthread_mutex_t lock;
    buffer_t pending;
};

static int open_path(const char *path) {
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
}

/* Rotates the file if it is full, and follows a rotation by another program. If the file cannot be
 * reopened, lines are lost until it can. */
static void rotate(log_file_t *log, size_t adding) {
    const char *path = log->path.data;
    struct stat opened;
    struct stat named;
    if (!path || (log->fd >= 0 && (fstat(log->fd, &opened) || !S_ISREG(opened.st_mode)))) {
        return;
    }
    if (log->fd >= 0 && !stat(path, &named) && named.st_ino == opened.st_ino) {
        /* A link such as /dev/stdout is not ours to rename. */
        if ((size_t)opened.st_size + adding <= LIMIT_LOG_BYTES || lstat(path, &named) ||
            !S_ISREG(named.st_mode)) {
            return;
        }
        buffer_t older = {0};
        buffer_printf(&older, "%s.1", path);
        bool is_moved = !rename(path, older.data) || !ftruncate(log->fd, 0);
        buffer_free(&older);
        if (!is_moved) {
            return;
        }
    }
    if (log->fd >= 0) {
        close(log->fd);
    }
    log->fd = open_path(path);
}

/* Whole lines, and at most PIPE_BUF bytes, which a writable pipe takes without blocking. */
static size_t next_write_size(slice_t lines) {
    size_t most = MINIMUM(lines.size, (size_t)PIPE_BUF);
    const char *end = memrchr(lines.data, '\n', most);
    return end ? (size_t)(end - lines.data) + 1 : most;
}

/* Returns what could not be written. */
static slice_t write_lines(log_file_t *log, slice_t lines) {
    while (lines.size && log->fd >= 0) {
        if (poll(&(struct pollfd){.fd = log->fd, .events = POLLOUT}, 1, INTERVAL_MS) <= 0) {
            if (log->stopping) {
                break;
            }
            continue;
        }
        ssize_t written = write(log->fd, lines.data, next_write_size(lines));
        if (written > 0) {
            log->is_mid_line = lines.data[written - 1] != '\n';
            lines = slice_from(lines, (size_t)written);
        } else if (errno != EAGAIN && errno != EINTR) {
            break;
        }
    }
    return lines;
}

static void flush(log_file_t *log) {
    pthread_mutex_lock(&log->lock);
    buffer_t lines = log->pending;
    log->pending = (buffer_t){0};
    pthread_mutex_unlock(&log->lock);
    uint64_t dropped = log->dropped;
    if (!lines.size && dropped == log->reported) {
        return;
    }
    rotate(log, lines.size);
    bool can_start = !log->is_mid_line || !write_lines(log, SLICE("\n")).size;
    slice_t lost = can_start ? write_lines(log, buffer_slice(&lines)) : buffer_slice(&lines);
    for (size_t i = 0; i < lost.size; i++) {
        log->dropped += lost.data[i] == '\n';
    }
    if (can_start && !lost.size && dropped > log->reported) {
        lines.size = 0;
        buffer_printf(&lines, "{\"dropped\":%" PRIu64 "}\n", dropped - log->reported);
        log->reported = write_lines(log, buffer_slice(&lines)).size ? log->reported : dropped;
    }
    buffer_free(&lines);
}

static void *run(void *context) {
    log_file_t *log = context;
    for (bool is_last = false; !is_last;) {
        poll(NULL, 0, log->stopping ? 0 : INTERVAL_MS);
        is_last = log->stopping;
        flush(log);
    }
    return NULL;
}

static void free_log(log_file_t *log) {
    if (log->fd >= 0) {
        close(log->fd);
    }
    buffer_free(&log->path);
    buffer_free(&log->pending);
    free(log);
}

status_t log_file_open(log_file_t **out, const char *path, failure_t *err) {
    bool is_stderr = strcmp(path, "-") == 0;
    int fd = is_stderr ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : open_path(path);
    if (fd < 0) {
        return failure_errno(err, "open the log %s", path);
    }
    log_file_t *log = zalloc(sizeof *log);
    *log = (log_file_t){.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!is_stderr) {
        buffer_printf(&log->path, "%s", path);
    }
    if (thread_start(&log->thread, run, log, err)) {
        free_log(log);
        return failure_code(err);
    }
    *out = log;
    return STATUS_OK;
}

void log_file_destroy(log_file_t **log) {
    if (*log) {
        (*log)->stopping = true;
        pthread_join((*log)->thread, NULL);
        free_log(*log);
        *log = NULL;
    }
}

void log_file_add(log_file_t *log, slice_t line) {
    pthread_mutex_lock(&log->lock);
    if (log->pending.size + line.size <= LIMIT_LOG_BUFFER_BYTES) {
        buffer_append_slice(&log->pending, line);
    } else {
        log->dropped++;
    }
    pthread_mutex_unlock(&log->lock);
}

void log_file_skip(log_file_t *log) {
    log->dropped++;
}

uint64_t log_file_dropped(log_file_t *log) {
    return log->dropped;
}
