#include "core/io/store/space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/quota.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/system.h"

enum {
    LEAST_HEADROOM_BYTES = 256 << 10,
    MOST_HEADROOM_BYTES = 64 << 20,
    TIGHT_BYTES = 1 << 30,
    PROBE_BYTES = 64 << 10,
    QUOTA_BLOCK_BYTES = 1024,
    /* A disk that is out of inodes is full too, so each free one counts for no more than this. */
    INODE_BYTES = 1 << 20,
};

/* A project's quota shows in statvfs, but a user's or a group's does not. */
static void apply_quota(space_t *space, int fd, unsigned type, unsigned id) {
#ifdef SYS_quotactl_fd
    struct dqblk quota = {0};
    unsigned command = (unsigned)Q_GETQUOTA << SUBCMDSHIFT | type;
    if (syscall(SYS_quotactl_fd, fd, command, id, &quota) == 0 && quota.dqb_bhardlimit) {
        uint64_t total = quota.dqb_bhardlimit * QUOTA_BLOCK_BYTES;
        uint64_t left = total - MINIMUM(quota.dqb_curspace, total);
        *space = left < space->free_bytes ? (space_t){left, total} : *space;
    }
#else
    (void)space, (void)fd, (void)type, (void)id;
#endif
}

space_t space_of_folder(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) || !disk.f_blocks) {
        return (space_t){0};
    }
    space_t space = {disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize};
    if (disk.f_files && disk.f_favail < MOST_HEADROOM_BYTES / INODE_BYTES) {
        space.free_bytes = MINIMUM(space.free_bytes, disk.f_favail * INODE_BYTES);
    }
    int fd = openat(AT_FDCWD, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        apply_quota(&space, fd, USRQUOTA, geteuid());
        apply_quota(&space, fd, GRPQUOTA, getegid());
        close(fd);
    }
    return space;
}

space_t store_space(store_t *store) {
    return store->methods->space ? store->methods->space(store) : (space_t){0};
}

space_t store_scratch_space(store_t *store) {
    return store->methods->space ? store_space(store) : space_of_folder(store_scratch(store));
}

static uint64_t headroom_bytes(space_t space) {
    return MINIMUM(MAXIMUM(space.total_bytes / 8, LEAST_HEADROOM_BYTES), MOST_HEADROOM_BYTES);
}

static uint64_t bytes_beyond(space_t space, uint64_t kept) {
    return space.total_bytes ? space.free_bytes - MINIMUM(space.free_bytes, kept) : UINT64_MAX;
}

uint64_t space_usable_bytes(space_t space) {
    return bytes_beyond(space, headroom_bytes(space));
}

uint64_t space_merge_bytes(space_t space) {
    return bytes_beyond(space, headroom_bytes(space) / 4);
}

bool space_is_tight(space_t space) {
    return space.total_bytes && space.free_bytes < TIGHT_BYTES;
}

status_t space_require(space_t space, space_purpose_t purpose, uint64_t bytes, const char *place,
                       failure_t *err) {
    uint64_t headroom = headroom_bytes(space);
    uint64_t needed = bytes + headroom / (purpose == SPACE_TO_MERGE ? 4 : 2);
    needed = purpose == SPACE_TO_START ? MAXIMUM(needed, headroom) : needed;
    if (!space.total_bytes || space.free_bytes >= needed) {
        return STATUS_OK;
    }
    errno = ENOSPC;
    return failure_errno(
        err,
        "the disk of %s is too full to %s: %" PRIu64 " bytes are free, and it takes %" PRIu64
        " to leave room for deletes and clean-up",
        place, purpose == SPACE_TO_MERGE ? "merge" : "add data", space.free_bytes, needed);
}

status_t store_require_space(store_t *store, space_purpose_t purpose, uint64_t bytes,
                             failure_t *err) {
    return space_require(store_space(store), purpose, bytes, store->location, err);
}

status_t store_probe_space(store_t *store, failure_t *err) {
    draft_t draft;
    TRY(store_draft(store, &draft, err));
    char *zeros = zalloc(PROBE_BYTES);
    status_t status = fd_write(draft.fd, (slice_t){zeros, PROBE_BYTES}, store->location, err);
    free(zeros);
    store_abandon(store, draft);
    return status;
}

/* Leaves half of the headroom free, so a reserve that was released is not taken back at once. */
void store_hold_reserve(store_t *store, uint64_t most_bytes) {
    space_t space = store_space(store);
    uint64_t bytes = MINIMUM(headroom_bytes(space) / 4, most_bytes);
    if (store->methods->set_reserve && space.free_bytes >= bytes + headroom_bytes(space) / 2) {
        store->methods->set_reserve(store, bytes);
    }
}

void store_release_reserve(store_t *store) {
    if (store->methods->set_reserve) {
        store->methods->set_reserve(store, 0);
    }
}
