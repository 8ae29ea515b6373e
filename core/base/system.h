/* The clock, entropy and files. */
#pragma once

#include "core/base/arena.h"

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

/* Truncates to whole microseconds, so that the number prints short. */
static inline double ns_to_ms(int64_t ns) {
    int64_t us = ns / MICROSECOND_NS;
    return (double)us / 1000;
}

/* Monotonic. */
int64_t clock_now_ns(void);
/* Since 1970. It may step either way. */
int64_t clock_wall_ns(void);

/* From the kernel's generator: for names that must not repeat across processes and machines. */
uint64_t entropy_u64(void);

/* A temporary file in `folder`, which vanishes when it is closed or the process ends. */
MUST_CHECK status_t fd_open_nameless(int *fd, const char *folder, failure_t *err);

/* These two retry after short transfers and signals. `what` names the file in errors. */
MUST_CHECK status_t fd_write(int fd, slice_t bytes, const char *what, failure_t *err);
/* Reads `size` bytes at `offset`; the file ending sooner is an error. */
MUST_CHECK status_t fd_read_at(int fd, void *out, size_t size, uint64_t offset, const char *what,
                               failure_t *err);

/* Read a descriptor to its end, or a whole file by its path. A NUL follows the bytes. */
MUST_CHECK status_t fd_read_all(int fd, const char *what, slice_t *bytes, arena_t *arena,
                                failure_t *err);
MUST_CHECK status_t path_read_all(const char *path, slice_t *bytes, arena_t *arena, failure_t *err);
