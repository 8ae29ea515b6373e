/* The file has two slots of a page each, and a write goes to the one with the older entry, in
 * place. A slot is a checksum, a serial number, a size, and that many bytes of msgpack. */
#include "core/index/replicate/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/system.h"
#include "core/io/store/directory.h"

RECORD_DEFINE(journal_entry)

enum { SLOTS = 2, SLOT_BYTES = 4096 };

typedef struct {
    uint64_t checksum; /* of all the rest */
    uint64_t serial;
    uint64_t size;
    char packed[SLOT_BYTES - 3 * sizeof(uint64_t)];
} journal_slot_t;

static uint64_t checksum_of(const journal_slot_t *slot) {
    return hash_bytes((slice_t){(const char *)&slot->serial, SLOT_BYTES - sizeof slot->checksum});
}

static status_t read_newest(int fd, const char *path, journal_slot_t *newest, failure_t *err) {
    journal_slot_t slots[SLOTS];
    TRY(fd_read_at(fd, slots, sizeof slots, 0, path, err));
    newest->serial = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        if (slots[i].checksum == checksum_of(&slots[i]) && slots[i].serial > newest->serial &&
            slots[i].size <= sizeof slots[i].packed) {
            *newest = slots[i];
        }
    }
    return newest->serial ? STATUS_OK : failure_set(err, STATUS_CORRUPT, "%s is damaged", path);
}

status_t journal_read(journal_entry_t *out, const char *path, arena_t *arena, failure_t *err) {
    *out = (journal_entry_t){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return failure_errno(err, "open %s", path);
    }
    journal_slot_t *slot = arena_array(arena, journal_slot_t, 1);
    status_t status = read_newest(fd, path, slot, err);
    close(fd);
    TRY(status);
    return record_unpack(journal_entry_record(), out, (slice_t){slot->packed, slot->size}, arena,
                         err);
}

static status_t write_slot(int fd, const journal_entry_t *entry, uint64_t serial, const char *path,
                           failure_t *err) {
    buffer_t packed = {0};
    record_pack(journal_entry_record(), entry, &packed);
    journal_slot_t slot = {.serial = serial, .size = packed.size};
    memcpy(slot.packed, packed.data, MINIMUM(packed.size, sizeof slot.packed));
    buffer_free(&packed);
    if (slot.size > sizeof slot.packed) {
        return failure_set(err, STATUS_CORRUPT, "the version's history is too long for %s", path);
    }
    slot.checksum = checksum_of(&slot);
    if (lseek(fd, (off_t)(serial % SLOTS * SLOT_BYTES), SEEK_SET) < 0) {
        return failure_errno(err, "write %s", path);
    }
    TRY(fd_write(fd, (slice_t){(const char *)&slot, sizeof slot}, path, err));
    return fdatasync(fd) ? failure_errno(err, "sync %s", path) : STATUS_OK;
}

/* The file gets its name only once it is whole. */
static status_t create(const journal_entry_t *entry, const char *path, failure_t *err) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) {
        return failure_errno(err, "make %s", draft);
    }
    bool failed = write_slot(fd, entry, 1, draft, err) || write_slot(fd, entry, 2, draft, err);
    close(fd);
    if (failed) {
        return failure_code(err);
    }
    if (rename(draft, path)) {
        return failure_errno(err, "make %s", path);
    }
    return directory_sync(AT_FDCWD, dirname(draft)) ? STATUS_OK
                                                    : failure_errno(err, "sync %s", path);
}

status_t journal_write(const journal_entry_t *entry, const char *path, failure_t *err) {
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT ? create(entry, path, err) : failure_errno(err, "open %s", path);
    }
    journal_slot_t newest;
    bool failed =
        read_newest(fd, path, &newest, err) || write_slot(fd, entry, newest.serial + 1, path, err);
    close(fd);
    return failed ? failure_code(err) : STATUS_OK;
}
