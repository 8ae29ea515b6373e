/* A builder is the upload manager's worker: it blocks while it turns the files of an upload into a
 * change.
 */
#include <sys/stat.h>

#include "actors/ingestor/upload.h"
#include "actors/ingestor/upload_manager.h"
#include "core/index/ingest/ingest.h"
#include "core/index/ingest/watchdog.h"

/* For documents that wait to be built. Building them takes about as much again. */
enum { SMALL_BUDGET_BYTES = 32 << 20, LARGE_BUDGET_BYTES = 64 << 20 };

typedef struct {
    role_t role;
    store_t *store;
    memory_permit_t *memory_permit;
    uint32_t default_shards;
} builder_t;

typedef struct {
    int fd;
    const upload_file_t *file;
    size_t range;
    uint64_t taken; /* of that range */
} reading_t;

static status_t read_ranges(void *context, char *out, size_t capacity, size_t *size,
                            failure_t *err) {
    reading_t *reading = context;
    for (*size = 0; reading->range < reading->file->ranges_count; reading->range++) {
        byte_range_t range = reading->file->ranges[reading->range];
        if (reading->taken < range.size) {
            uint64_t offset = range.offset + reading->taken;
            *size = MINIMUM(capacity, range.size - reading->taken);
            reading->taken += *size;
            return fd_read_at(reading->fd, out, *size, offset, "the upload", err);
        }
        reading->taken = 0;
    }
    return STATUS_OK;
}

typedef struct {
    cancellation_t cancel;
    int fd;
    bool has_bytes;
} withdrawal_t;

static bool is_withdrawn(cancellation_t *cancel) {
    const withdrawal_t *withdrawal = (withdrawal_t *)cancel;
    struct stat info;
    return withdrawal->has_bytes && fstat(withdrawal->fd, &info) == 0 && info.st_size == 0;
}

static status_t build(const builder_t *builder, const build_t *order, built_t *built,
                      arena_t *arena, failure_t *err) {
    bool is_small = address_index(builder->role.address) == UPLOAD_SMALL_BUILDER;
    ingest_job_t ingest = {.collection = order->collection,
                           .options = order->options,
                           .files = arena_array(arena, ingest_file_t, order->files_count),
                           .file_count = order->files_count,
                           .default_shards = builder->default_shards,
                           .budget_bytes = is_small ? SMALL_BUDGET_BYTES : LARGE_BUDGET_BYTES};
    reading_t *readings = arena_array(arena, reading_t, order->files_count);
    for (size_t i = 0; i < order->files_count; i++) {
        const upload_file_t *file = &order->files[i];
        readings[i] = (reading_t){.fd = (int)order->fd, .file = file};
        ingest.files[i] = (ingest_file_t){
            {arena_copy(arena, file->name).data, read_ranges, &readings[i]}, file->field};
    }
    withdrawal_t withdrawal = {
        {.is_requested = is_withdrawn}, (int)order->fd, build_bytes(order) > 0};
    cancellation_t *before = cancel_watch(&withdrawal.cancel);
    watchdog_t watchdog;
    bool failed =
        watchdog_begin(&watchdog, builder->store, builder->memory_permit, order->token, true,
                       err) ||
        ingest_prepare(&built->change, &built->report, builder->store, &ingest, arena, err);
    status_t status = watchdog_end(&watchdog, failed ? failure_code(err) : STATUS_OK, err);
    cancel_watch(before);
    return status;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    builder_t *builder = (builder_t *)role;
    if (message->type == MESSAGE_set_membership) {
        builder->default_shards = membership_default_shards(&message->set_membership);
    }
    if (message->type != MESSAGE_build ||
        message->from != address_sibling(role->address, ACTOR_UPLOAD)) {
        return;
    }
    arena_t arena = {0};
    failure_t failure;
    message_t *reply = MESSAGE(built, message->from, message->id, .failure = {0});
    if (build(builder, &message->build, &reply->built, &arena, &failure)) {
        reply->built = (built_t){.failure = failure};
    }
    outbox_send(outbox, reply);
    arena_free(&arena);
}

role_t *builder_new(const role_setup_t *setup, uint32_t index) {
    builder_t *builder = zalloc(sizeof *builder);
    *builder = (builder_t){
        .role = {address_of(setup->node, ACTOR_UPLOAD, index), receive, role_idle, role_free},
        .store = setup->store,
        .memory_permit = setup->memory_permit,
        .default_shards = membership_default_shards(setup->membership)};
    return &builder->role;
}
