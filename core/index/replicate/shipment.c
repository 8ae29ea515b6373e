/* In a first copy files keep their names, so one that starts again finds what it has sent. No
 * clean-up takes them meanwhile, since the target has no version.
 *
 * An earlier copy is a database, which may be cleaned up at any time. That is safe only if a file
 * that has left the manifest never returns, and a file in no manifest is named after a live writer.
 * So an update gives each file that it sends a new name, and knows what is there by the stamps. */
#include "core/index/replicate/shipment.h"

#include <unistd.h>

#include "core/base/cancel.h"

/* Files with the same bytes. Each may stand in only one place of a manifest. */
struct alike_files {
    text_t *names;
    size_t count;
    size_t taken;
};

static struct alike_files *files_like(shipment_t *shipment, const stamp_t *stamp) {
    uint32_t number = intern_add(&shipment->stamps, (slice_t){(const char *)stamp, sizeof *stamp});
    if (number == shipment->alike.count) {
        list_push(&shipment->alike, (struct alike_files){0});
    }
    return &shipment->alike.items[number];
}

static void offer(shipment_t *shipment, const file_entry_t *file) {
    struct alike_files *alike = files_like(shipment, &file->stamp);
    arena_push(shipment->arena, alike->names, alike->count,
               arena_copy(shipment->arena, file->name));
}

/* The listing shows the files that have been lost or cut short, which are sent again. */
status_t shipment_begin_update(shipment_t *shipment, file_entries_t held, failure_t *err) {
    listing_t listing;
    TRY(store_list(shipment->target, MANIFEST_FILES, &listing, shipment->arena, err));
    if (!shipment->is_update) { /* another first copy may have finished ahead of this one */
        shipment->sent.count = shipment->sent_bytes = 0;
    }
    shipment->is_update = true;
    shipment->staged.store = shipment->target;
    shipment->staged.arena = shipment->arena;
    intern_free(&shipment->stamps);
    shipment->alike.count = 0;
    intern_t names = {0};
    for (size_t i = 0; i < listing.count; i++) {
        intern_add(&names, listing.files[i].name);
    }
    for (size_t i = 0; i < held.count; i++) {
        uint32_t number = intern_find(&names, held.items[i]->name);
        if (number != INTERN_ABSENT && listing.files[number].size == held.items[i]->stamp.size) {
            offer(shipment, held.items[i]);
        }
    }
    intern_free(&names);
    for (size_t i = 0; i < shipment->sent.count; i++) {
        offer(shipment, &shipment->sent.items[i]);
    }
    return STATUS_OK;
}

static status_t send_as(shipment_t *shipment, const file_entry_t *file, slice_t name,
                        failure_t *err) {
    int fd;
    TRY(reader_pool_verify_file(shipment->source, file, err));
    TRY(store_open_file(shipment->source, arena_copy(shipment->arena, file->name).data, &fd, err));
    status_t status = store_put_from(shipment->target, name.data, fd, file->stamp.size, err);
    close(fd);
    TRY(status);
    file_entry_t sent = {name, file->stamp};
    TRY(reader_pool_verify_file(shipment->target, &sent, err));
    list_push(&shipment->sent, sent);
    shipment->sent_bytes += file->stamp.size;
    return STATUS_OK;
}

/* The process that sent it may have died before it was durable. */
static status_t adopt(const shipment_t *shipment, const file_entry_t *file, failure_t *err) {
    TRY(reader_pool_verify_file(shipment->target, file, err));
    return store_sync_folder(shipment->target, MANIFEST_FILES, err);
}

static status_t deliver_first(shipment_t *shipment, const file_entry_t *file, failure_t *err) {
    if (intern_find(&shipment->arrived, file->name) != INTERN_ABSENT) {
        return STATUS_OK;
    }
    slice_t name = arena_copy(shipment->arena, file->name);
    bool exists;
    TRY(store_exists(shipment->target, name.data, &exists, err));
    TRY(exists ? adopt(shipment, file, err) : send_as(shipment, file, name, err));
    intern_add(&shipment->arrived, name);
    return STATUS_OK;
}

status_t shipment_deliver(shipment_t *shipment, file_entry_t *file, failure_t *err) {
    TRY(cancel_check(err));
    if (!shipment->is_update) {
        return deliver_first(shipment, file, err);
    }
    struct alike_files *alike = files_like(shipment, &file->stamp);
    if (alike->taken == alike->count) {
        slice_t name = staged_files_name_like(&shipment->staged, file->name);
        TRY(send_as(shipment, file, name, err));
        arena_push(shipment->arena, alike->names, alike->count, name);
    }
    file->name = alike->names[alike->taken++];
    return STATUS_OK;
}

void shipment_close(shipment_t *shipment, bool may_be_in_use) {
    if (!may_be_in_use) {
        files_discard(shipment->target, shipment->staged.files, shipment->staged.file_count, NULL);
    }
    free(shipment->sent.items);
    free(shipment->alike.items);
    intern_free(&shipment->arrived);
    intern_free(&shipment->stamps);
}
