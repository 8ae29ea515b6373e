/* A manifest's file is a line of JSON whose first member is a checksum of all the bytes after it.
 * That much is the same in every format, so damage is never mistaken for a newer format. */
#include "core/index/manifest/versions.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/hash.h"
#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/system.h"
#include "core/index/format1/manifest.h"
#include "core/index/manifest/checkpoint.h"

#define OPENING "{\"checksum\":\"%016" PRIx64 "\","

enum { OPENING_BYTES = sizeof "{\"checksum\":\"\"," - 1 + 16 };

/* Without printf, since each query makes two. */
manifest_name_t manifest_name(uint64_t version) {
    manifest_name_t name = {STORE_VERSIONS "/00000000000000000000.json"};
    for (char *digit = name.text + sizeof STORE_VERSIONS + VERSION_DIGITS; version; version /= 10) {
        *--digit = (char)('0' + version % 10);
    }
    return name;
}

uint64_t manifest_version_of(slice_t name) {
    int64_t version;
    bool fits =
        name.size == sizeof(manifest_name_t) - 1 &&
        number_parse_int((slice_t){name.data + sizeof STORE_VERSIONS, VERSION_DIGITS}, &version) &&
        slice_is(name, manifest_name((uint64_t)version).text);
    return fits ? (uint64_t)version : 0;
}

static status_t version_exists(store_t *store, uint64_t version, bool *exists, failure_t *err) {
    return store_exists(store, manifest_name(version).text, exists, err);
}

/* The highest version that is above `floor`, or 0. */
static status_t list_newest_above(store_t *store, uint64_t floor, uint64_t *newest,
                                  failure_t *err) {
    arena_t arena = {0};
    listing_t listing;
    status_t status =
        store_list_after(store, STORE_VERSIONS, manifest_name(floor).text, &listing, &arena, err);
    *newest = 0;
    for (size_t i = status ? 0 : listing.count; i > 0 && !*newest; i--) {
        *newest = manifest_version_of(listing.files[i - 1].name);
    }
    arena_free(&arena);
    return status;
}

/* Versions are removed oldest first. So if the next version is absent, and after that this one is
 * still there, the next was never made. But where leases lapse, a stale writer may create again a
 * version that was removed, and only a listing sees past that one. */
status_t manifest_is_newest(store_t *store, uint64_t version, bool *newest, failure_t *err) {
    if (version == 0 || store->leases_lapse) {
        uint64_t found;
        TRY(manifest_find_newest(store, version, &found, err));
        *newest = found == version;
        return STATUS_OK;
    }
    bool superseded;
    TRY(version_exists(store, version + 1, &superseded, err));
    *newest = false;
    return superseded ? STATUS_OK : version_exists(store, version, newest, err);
}

status_t manifest_find_newest(store_t *store, uint64_t known, uint64_t *newest, failure_t *err) {
    bool exists = false;
    if (known && store->leases_lapse) {
        TRY(list_newest_above(store, known - 1, &known, err));
        exists = known != 0;
    } else if (known) {
        TRY(version_exists(store, known + 1, &exists, err));
        while (exists) {
            TRY(version_exists(store, ++known + 1, &exists, err));
        }
        TRY(version_exists(store, known, &exists, err));
    }
    *newest = known;
    return exists ? STATUS_OK : list_newest_above(store, 0, newest, err);
}

static status_t check_head(const manifest_t *manifest, uint64_t version, failure_t *err) {
    if (!manifest->format || !manifest->uuid.size) {
        return failure_set(err, STATUS_CORRUPT, "it lacks a format or a uuid");
    }
    if (manifest->version != version) {
        return failure_set(err, STATUS_CORRUPT, "it holds version %" PRIu64, manifest->version);
    }
    for (size_t i = 0; i < manifest->checkpoints_count; i++) {
        TRY(manifest_check_file(manifest->checkpoints[i].name, err));
    }
    return STATUS_OK;
}

static bool checksum_holds(slice_t bytes) {
    if (bytes.size < OPENING_BYTES) {
        return false;
    }
    char opening[OPENING_BYTES + 1];
    snprintf(opening, sizeof opening, OPENING, hash_bytes(slice_from(bytes, OPENING_BYTES)));
    return slice_starts_with(bytes, slice_of(opening));
}

static status_t damaged(const char *location, uint64_t version, failure_t *err) {
    err->code = STATUS_CORRUPT;
    return failure_wrap(err, "%s/%s is damaged", location, manifest_name(version).text);
}

static status_t absent(store_t *store, uint64_t version, failure_t *err) {
    uint64_t newest;
    TRY(list_newest_above(store, 0, &newest, err));
    return failure_set(err, version < newest ? STATUS_EXPIRED : STATUS_NOT_FOUND,
                       "%s has no version %" PRIu64 "; its newest is %" PRIu64, store->location,
                       version, newest);
}

/* `delta` is NULL if the file has none. */
static status_t parse_head(manifest_t *out, const value_t **delta, slice_t bytes,
                           const char *location, uint64_t version, arena_t *arena, failure_t *err) {
    if (!checksum_holds(bytes)) {
        failure_format(err, STATUS_CORRUPT, "its checksum does not match its %zu bytes",
                       bytes.size);
        return damaged(location, version, err);
    }
    value_t value;
    if (json_parse_with(&value, bytes, (json_options_t){.values = SIZE_MAX}, arena, err)) {
        return damaged(location, version, err);
    }
    const value_t *format = value_get(&value, "format");
    if (format && format->kind == VALUE_INT && format->integer > MANIFEST_FORMAT) {
        return failure_set(err, STATUS_MISMATCH,
                           "%s/%s has format %" PRId64
                           ", and this tutti reads format %d: upgrade it",
                           location, manifest_name(version).text, format->integer, MANIFEST_FORMAT);
    }
    if (format && format->kind == VALUE_INT && format->integer == 1) {
        format1_upgrade_manifest(&value, arena);
    }
    if (record_decode(manifest_record(), out, &value, arena, err) ||
        check_head(out, version, err)) {
        return damaged(location, version, err);
    }
    *delta = value_get(&value, "collections");
    return STATUS_OK;
}

status_t manifest_parse_head(manifest_t *out, slice_t bytes, const char *location, uint64_t version,
                             arena_t *arena, failure_t *err) {
    const value_t *delta;
    return parse_head(out, &delta, bytes, location, version, arena, err);
}

status_t manifest_parse(manifest_t *out, slice_t bytes, store_t *store, uint64_t version,
                        arena_t *arena, failure_t *err) {
    const value_t *delta;
    TRY(parse_head(out, &delta, bytes, store->location, version, arena, err));
    status_t status = checkpoints_load(out, delta, store, arena, err);
    return status == STATUS_CORRUPT ? damaged(store->location, version, err) : status;
}

static status_t get_bytes(slice_t *bytes, store_t *store, uint64_t version, arena_t *arena,
                          failure_t *err) {
    status_t status = store_get(store, manifest_name(version).text, bytes, arena, err);
    return status == STATUS_NOT_FOUND ? absent(store, version, err) : status;
}

status_t manifest_read_head(manifest_t *out, store_t *store, uint64_t version, arena_t *arena,
                            failure_t *err) {
    slice_t bytes;
    *out = (manifest_t){.format = MANIFEST_FORMAT};
    if (version == 0) {
        return STATUS_OK;
    }
    TRY(get_bytes(&bytes, store, version, arena, err));
    return manifest_parse_head(out, bytes, store->location, version, arena, err);
}

status_t manifest_read(manifest_t *out, store_t *store, uint64_t version, arena_t *arena,
                       failure_t *err) {
    slice_t bytes;
    if (version == 0) {
        return manifest_read_head(out, store, version, arena, err);
    }
    TRY(get_bytes(&bytes, store, version, arena, err));
    if (manifest_parse(out, bytes, store, version, arena, err)) {
        return err->code == STATUS_CORRUPT ? manifest_detect_expiry(store, version, err)
                                           : failure_code(err);
    }
    return STATUS_OK;
}

/* Clean-up removes a manifest before its files. So if the manifest is there, the file is lost. */
status_t manifest_detect_expiry(store_t *store, uint64_t version, failure_t *err) {
    arena_t arena = {0};
    manifest_t manifest;
    failure_t absence;
    if (manifest_read_head(&manifest, store, version, &arena, &absence) == STATUS_EXPIRED) {
        *err = absence;
    }
    arena_free(&arena);
    return failure_code(err);
}

static void encode(buffer_t *out, manifest_t *manifest, value_t delta) {
    arena_t arena = {0};
    buffer_t json = {0};
    value_t value = record_encode(manifest_record(), manifest, &arena);
    value_add(&value, "collections", delta, &arena);
    value.members++, value.count--; /* skips the checksum, which covers the other members */
    json_append(&json, &value);
    buffer_append_byte(&json, '\n');
    slice_t members = slice_from(buffer_slice(&json), strlen("{"));
    manifest->checksum = hash_bytes(members);
    buffer_printf(out, OPENING, manifest->checksum);
    buffer_append_slice(out, members);
    buffer_free(&json);
    arena_free(&arena);
}

static status_t in_doubt(uint64_t version, failure_t *err) {
    err->code = STATUS_INCOMPLETE;
    return failure_wrap(err, "version %" PRIu64 " may or may not have been committed", version);
}

/* A file that is there after a failure may not have been synced. */
static status_t put_in_directory(store_t *store, uint64_t version, slice_t bytes, failure_t *err) {
    TRY(store_check_path(store, err));
    status_t status = store_put(store, manifest_name(version).text, bytes, err);
    bool exists;
    failure_t unsure;
    if (status && status != STATUS_CONFLICT &&
        (version_exists(store, version, &exists, &unsure) || exists)) {
        return in_doubt(version, err);
    }
    return status;
}

/* A put that got no reply may have succeeded, or may still succeed later. */
static status_t put_object(store_t *store, uint64_t version, slice_t bytes, arena_t *arena,
                           failure_t *err) {
    status_t status = store_put(store, manifest_name(version).text, bytes, err);
    if (status != STATUS_IO && status != STATUS_UNAVAILABLE && status != STATUS_INCOMPLETE) {
        return status;
    }
    slice_t stored;
    failure_t unsure;
    if (store_get(store, manifest_name(version).text, &stored, arena, &unsure)) {
        return in_doubt(version, err);
    }
    return slice_equal(stored, bytes)
               ? STATUS_OK
               : failure_set(err, STATUS_CONFLICT, "another ingestor has made version %" PRIu64,
                             version);
}

/* Whether the version's name was free only because clean-up had removed the real version. The
 * newest version is never removed, so there is then a later one, which is not our descendant. */
static status_t came_too_late(const manifest_t *manifest, store_t *store, bool *late,
                              arena_t *arena, failure_t *err) {
    uint64_t later;
    *late = false;
    TRY(list_newest_above(store, manifest->version, &later, err));
    if (!later) {
        return STATUS_OK;
    }
    manifest_t child = {0};
    status_t status = manifest_read_head(&child, store, manifest->version + 1, arena, err);
    if (status != STATUS_EXPIRED) {
        *late = child.parent_generation != manifest->generation;
        return status;
    }
    /* If ours were the removed child's parent, it would have been removed first. */
    TRY(version_exists(store, manifest->version, late, err));
    return *late ? STATUS_OK : status;
}

static status_t write_object(const manifest_t *manifest, slice_t bytes, store_t *store,
                             arena_t *arena, failure_t *err) {
    TRY(put_object(store, manifest->version, bytes, arena, err));
    bool late;
    if (came_too_late(manifest, store, &late, arena, err)) {
        return in_doubt(manifest->version, err);
    }
    if (!late) {
        return STATUS_OK;
    }
    TRY(store_remove(store, manifest_name(manifest->version).text, err));
    return failure_set(err, STATUS_CONFLICT, "version %" PRIu64 " was made and removed long ago",
                       manifest->version);
}

status_t manifest_write(manifest_t *manifest, store_t *store, arena_t *arena, failure_t *err) {
    manifest->format = MANIFEST_FORMAT;
    if (manifest_settle(manifest, &(bool){0}, arena, err) ||
        check_head(manifest, manifest->version, err)) {
        return failure_wrap(err, "make version %" PRIu64, manifest->version);
    }
    value_t delta;
    slice_t checkpoint;
    TRY(checkpoints_save(manifest, store, &delta, &checkpoint, arena, err));
    buffer_t bytes = {0};
    encode(&bytes, manifest, delta);
    status_t status = store->leases_lapse
                          ? write_object(manifest, buffer_slice(&bytes), store, arena, err)
                          : put_in_directory(store, manifest->version, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    if (status && status != STATUS_INCOMPLETE && checkpoint.size) {
        failure_t ignored;
        ignored.code = store_remove(store, checkpoint.data, &ignored);
    }
    return status;
}

status_t manifest_sync(store_t *store, failure_t *err) {
    return store_sync_folder(store, STORE_VERSIONS, err);
}

slice_t manifest_new_uuid(arena_t *arena) {
    uint64_t high = entropy_u64();
    uint64_t low = entropy_u64();
    return arena_printf(
        arena, "%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
        high >> 16 & 0xffff, high & 0xfff, low >> 50 | 0x8000, low & 0xffffffffffff);
}
