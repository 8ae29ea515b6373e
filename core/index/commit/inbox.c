/* A batch's file is a line with the checksum of the rest, a line with the format, and msgpack. */
#include "core/index/commit/inbox.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "core/base/hash.h"

RECORD_DEFINE(batch)

#define EXTENSION ".batch"
/* Format 1 is the same without packed parts, which its readers would take for absent. */
#define FORMAT "tutti batch 2\n"
#define FORMAT_1 "tutti batch 1\n"

typedef struct {
    char text[sizeof "0123456789abcdef\n"];
} checksum_line_t;

enum { CHECKSUM_BYTES = sizeof(checksum_line_t) - 1 };

typedef struct {
    char text[sizeof REJECTED_FOLDER "/" + NAME_MAX];
} batch_name_t;

static batch_name_t file_name(const char *folder, slice_t name) {
    batch_name_t file;
    snprintf(file.text, sizeof file.text, "%s/%.*s" EXTENSION, folder, (int)name.size, name.data);
    return file;
}

slice_t inbox_change_id(uint64_t process, uint64_t number, arena_t *arena) {
    return arena_printf(arena, "%016" PRIx64 "-%010" PRIx64, process, number);
}

slice_t inbox_submitter(slice_t name) {
    const char *dash = memchr(name.data, '-', name.size);
    return dash ? (slice_t){name.data, (size_t)(dash - name.data)} : name;
}

static checksum_line_t checksum_line(slice_t file) {
    checksum_line_t line;
    snprintf(line.text, sizeof line.text, "%016" PRIx64 "\n",
             hash_bytes(slice_from(file, CHECKSUM_BYTES)));
    return line;
}

status_t inbox_deposit(store_t *store, const batch_t *batch, failure_t *err) {
    buffer_t bytes = {0};
    buffer_printf(&bytes, "%*s" FORMAT, CHECKSUM_BYTES, "");
    record_pack(batch_record(), batch, &bytes);
    memcpy(bytes.data, checksum_line(buffer_slice(&bytes)).text, CHECKSUM_BYTES);
    status_t status = store_put_unsynced(store, file_name(INBOX_FOLDER, batch->changes[0].id).text,
                                         buffer_slice(&bytes), err);
    buffer_free(&bytes);
    return status;
}

status_t inbox_list(store_t *store, listing_t *out, arena_t *arena, failure_t *err) {
    listing_t listing;
    TRY(store_list(store, INBOX_FOLDER, &listing, arena, err));
    *out = (listing_t){.files = listing.files, .now_ns = listing.now_ns};
    for (size_t i = 0; i < listing.count; i++) {
        slice_t name = slice_from(listing.files[i].name, sizeof INBOX_FOLDER);
        size_t stem = name.size - MINIMUM(name.size, strlen(EXTENSION));
        if (slice_is(slice_from(name, stem), EXTENSION)) {
            listing.files[i].name = (slice_t){name.data, stem};
            out->files[out->count++] = listing.files[i];
        }
    }
    return STATUS_OK;
}

static status_t decode(slice_t bytes, batch_t *out, arena_t *arena, failure_t *err) {
    if (bytes.size < CHECKSUM_BYTES ||
        !slice_starts_with(bytes, slice_of(checksum_line(bytes).text))) {
        return failure_set(err, STATUS_CORRUPT, "its checksum does not match its %zu bytes",
                           bytes.size);
    }
    bytes = slice_from(bytes, CHECKSUM_BYTES);
    if (!slice_starts_with(bytes, SLICE(FORMAT)) && !slice_starts_with(bytes, SLICE(FORMAT_1))) {
        return failure_set(err, STATUS_MISMATCH, "it has a format that this tutti does not read");
    }
    if (record_unpack(batch_record(), out, slice_from(bytes, strlen(FORMAT)), arena, err)) {
        err->code = STATUS_CORRUPT;
        return STATUS_CORRUPT;
    }
    return STATUS_OK;
}

static status_t read_batch(store_t *store, batch_name_t file, batch_t *out, arena_t *arena,
                           failure_t *err) {
    slice_t bytes;
    TRY(store_get(store, file.text, &bytes, arena, err));
    return decode(bytes, out, arena, err) ? failure_wrap(err, "%s/%s", store->location, file.text)
                                          : STATUS_OK;
}

status_t inbox_read(store_t *store, slice_t name, batch_t *out, arena_t *arena, failure_t *err) {
    return read_batch(store, file_name(INBOX_FOLDER, name), out, arena, err);
}

status_t inbox_remove(store_t *store, slice_t name, failure_t *err) {
    return store_remove(store, file_name(INBOX_FOLDER, name).text, err);
}

status_t inbox_reject(store_t *store, slice_t name, failure_t *err) {
    arena_t arena = {0};
    slice_t bytes;
    status_t status = store_get(store, file_name(INBOX_FOLDER, name).text, &bytes, &arena, err);
    if (!status) {
        status = store_put(store, file_name(REJECTED_FOLDER, name).text, bytes, err);
    }
    arena_free(&arena);
    bool is_set_aside = !status || status == STATUS_CONFLICT || status == STATUS_NOT_FOUND;
    return is_set_aside ? inbox_remove(store, name, err) : status;
}

status_t inbox_check_rejection(store_t *store, slice_t name, failure_t *err) {
    batch_name_t file = file_name(REJECTED_FOLDER, name);
    bool rejected;
    TRY(store_exists(store, file.text, &rejected, err));
    if (!rejected) {
        return STATUS_OK;
    }
    arena_t arena = {0};
    batch_t batch;
    if (!read_batch(store, file, &batch, &arena, err)) {
        failure_format(err, STATUS_EXPIRED,
                       "the versions since %s/%s was written have been removed", store->location,
                       file.text);
    }
    arena_free(&arena);
    return failure_wrap(err, "the ingestor rejected the write");
}

static status_t add_files(store_t *store, slice_t name, intern_t *names, failure_t *err) {
    arena_t arena = {0};
    batch_t batch;
    status_t status = inbox_read(store, name, &batch, &arena, err);
    for (size_t i = 0; !status && i < batch.changes_count; i++) {
        for (size_t j = 0; j < batch.changes[i].files_count; j++) {
            intern_add(names, batch.changes[i].files[j]);
        }
    }
    arena_free(&arena);
    return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
}

status_t inbox_files(store_t *store, intern_t *names, failure_t *err) {
    arena_t arena = {0};
    listing_t batches;
    status_t status = inbox_list(store, &batches, &arena, err);
    for (size_t i = 0; !status && i < batches.count; i++) {
        status = add_files(store, batches.files[i].name, names, err);
    }
    arena_free(&arena);
    return status;
}
