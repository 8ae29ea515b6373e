#include "core/base/memory_cap.h"

#include <sys/resource.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/system.h"

static uint64_t resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit((unsigned)resource, &limit) ? UINT64_MAX : limit.rlim_cur;
}

/* The lowest limit in `file` among a cgroup and its ancestors. "max" means no limit. */
static uint64_t group_limit(const char *root, const char *group, const char *file, arena_t *arena) {
    uint64_t least = UINT64_MAX;
    const char *end = group + strcspn(group, "\n");
    for (; end; end = memrchr(group, '/', (size_t)(end - group))) {
        slice_t path = arena_printf(arena, "%s%.*s/%s", root, (int)(end - group), group, file);
        slice_t text;
        failure_t absent;
        uint64_t limit =
            path_read_all(path.data, &text, arena, &absent) ? 0 : strtoull(text.data, NULL, 10);
        least = limit ? MINIMUM(least, limit) : least;
    }
    return least;
}

static uint64_t cgroup_limit(arena_t *arena) {
    static const struct {
        const char *marker; /* precedes the group's path in /proc/self/cgroup */
        const char *root;
        const char *file;
    } versions[] = {{":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"},
                    {"0::", "/sys/fs/cgroup", "memory.max"}};
    slice_t groups;
    failure_t absent;
    if (path_read_all("/proc/self/cgroup", &groups, arena, &absent)) {
        return UINT64_MAX;
    }
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        const char *marker = strstr(groups.data, versions[i].marker);
        if (marker) {
            return group_limit(versions[i].root, marker + strlen(versions[i].marker),
                               versions[i].file, arena);
        }
    }
    return UINT64_MAX;
}

uint64_t memory_cap_bytes(void) {
    arena_t arena = {0};
    const uint64_t limits[] = {(uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                               resource_limit(RLIMIT_DATA), resource_limit(RLIMIT_AS),
                               cgroup_limit(&arena)};
    arena_free(&arena);
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        least = MINIMUM(least, limits[i]);
    }
    return least;
}
