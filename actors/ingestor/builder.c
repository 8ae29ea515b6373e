/* A builder is the upload manager's worker: it blocks while it turns an upload into a change. */
#include <sys/stat.h>

#include "actors/ingestor/upload.h"
#include "actors/ingestor/upload_manager.h"
#include "core/index/ingest/ingest.h"
#include "core/index/ingest/watchdog.h"

/* For buffered documents. Building a segment of them takes about as much again. */
enum { SMALL_BUDGET_BYTES = 32 << 20, LARGE_BUDGET_BYTES = 64 << 20 };

typedef struct {
    role_t role;
    store_t *store;
    memory_permit_t *memory_permit;
    uint32_t default_shards;
} upload_builder_t;

typedef struct {
    int fd;
    const upload_file_t *file;
    size_t range;
    uint64_t taken; /* of that range */
} range_reader_t;

static status_t read_ranges(void *context, char *out, size_t capacity, size_t *size,
                            failure_t *err) {
    range_reader_t *reader = context;
    for (*size = 0; reader->range < reader->file->ranges_count; reader->range++) {
        byte_range_t range = reader->file->ranges[reader->range];
        if (reader->taken < range.size) {
            uint64_t offset = range.offset + reader->taken;
            *size = MINIMUM(capacity, range.size - reader->taken);
            reader->taken += *size;
            return fd_read_at(reader->fd, out, *size, offset, "the upload", err);
        }
        reader->taken = 0;
    }
    return STATUS_OK;
}

typedef struct {
    cancellation_t cancel;
    int fd;
    bool has_bytes;
} upload_cancellation_t;

/* The upload manager cancels a build by truncating the file. */
static bool is_cancelled(cancellation_t *cancel) {
    const upload_cancellation_t *cancellation = (upload_cancellation_t *)cancel;
    struct stat info;
    return cancellation->has_bytes && fstat(cancellation->fd, &info) == 0 && info.st_size == 0;
}

typedef struct {
    progress_t progress;
    progress_heard_t heard;
    const message_t *request;
    outbox_t *outbox;
} build_reporter_t;

static void report(progress_t *progress, const char *stage, uint64_t done, uint64_t total) {
    build_reporter_t *self = (build_reporter_t *)progress;
    if (self->request->build.reports_progress &&
        progress_is_news(&self->heard, stage, done, total)) {
        outbox_send(self->outbox, MESSAGE(building, self->request->from, self->request->id,
                                          slice_of(stage), done, total));
    }
}

static status_t build(const upload_builder_t *builder, const build_t *request, progress_t *progress,
                      built_t *built, arena_t *arena, failure_t *err) {
    bool is_small = address_index(builder->role.address) == UPLOAD_SMALL_BUILDER;
    ingest_job_t ingest = {.collection = request->collection,
                           .options = request->options,
                           .version_is_derived = request->version_is_derived,
                           .files = arena_array(arena, ingest_file_t, request->files_count),
                           .file_count = request->files_count,
                           .default_shards = builder->default_shards,
                           .progress = progress,
                           .budget_bytes = is_small ? SMALL_BUDGET_BYTES : LARGE_BUDGET_BYTES};
    range_reader_t *readers = arena_array(arena, range_reader_t, request->files_count);
    for (size_t i = 0; i < request->files_count; i++) {
        const upload_file_t *file = &request->files[i];
        readers[i] = (range_reader_t){.fd = (int)request->fd, .file = file};
        ingest.files[i] = (ingest_file_t){
            {arena_copy(arena, file->name).data, read_ranges, &readers[i]}, file->field};
    }
    upload_cancellation_t cancellation = {
        {.is_requested = is_cancelled}, (int)request->fd, build_bytes(request) > 0};
    cancellation_t *before = cancel_watch(&cancellation.cancel);
    watchdog_t watchdog;
    bool failed =
        watchdog_begin(&watchdog, builder->store, builder->memory_permit, request->token, true,
                       err) ||
        ingest_prepare(&built->change, &built->report, builder->store, &ingest, arena, err);
    status_t status = watchdog_end(&watchdog, failed ? failure_code(err) : STATUS_OK, err);
    cancel_watch(before);
    return status;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    upload_builder_t *builder = (upload_builder_t *)role;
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
    build_reporter_t reporter = {{report}, .request = message, .outbox = outbox};
    if (build(builder, &message->build, &reporter.progress, &reply->built, &arena, &failure)) {
        reply->built = (built_t){.failure = failure};
    }
    outbox_send(outbox, reply);
    arena_free(&arena);
}

role_t *builder_new(const role_setup_t *setup, uint32_t index) {
    upload_builder_t *builder = zalloc(sizeof *builder);
    *builder = (upload_builder_t){
        .role = {address_of(setup->node, ACTOR_UPLOAD, index), receive, role_idle, role_free},
        .store = setup->store,
        .memory_permit = setup->memory_permit,
        .default_shards = membership_default_shards(setup->membership)};
    return &builder->role;
}
