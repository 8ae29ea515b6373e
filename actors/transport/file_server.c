#include "actors/transport/file_server.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/system.h"
#include "core/base/thread.h"
#include "core/index/manifest/manifest.h"

RECORD_DEFINE(chunk_request)
RECORD_DEFINE(chunk)

/* How soon an idle server notices that it must stop, or that the node's key has changed. */
enum { TICK_MS = 50 };

struct file_server {
    store_t *store;
    const snapshot_cache_t *cache;
    shared_config_t *shared;
    network_config_t config;
    channel_listener_t listener;
    routing_id_t requester;
    arena_t arena; /* for one request */
    buffer_t packed;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    char data[CHUNK_BYTES];
};

static status_t open_list(const uint64_t *versions, size_t count, int *fd, failure_t *err) {
    *fd = memfd_create("versions", MFD_CLOEXEC);
    return *fd < 0 ? failure_errno(err, "list the versions")
                   : fd_write(*fd, (slice_t){(const char *)versions, count * sizeof *versions},
                              "the list of versions", err);
}

static status_t open_versions(file_server_t *server, int *fd, failure_t *err) {
    listing_t listing;
    TRY(store_list(server->store, STORE_VERSIONS, &listing, &server->arena, err));
    uint64_t *versions = arena_array(&server->arena, uint64_t, listing.count);
    size_t count = 0;
    for (size_t i = 0; i < listing.count; i++) {
        versions[count] = manifest_version_of(listing.files[i].name);
        count += versions[count] != 0;
    }
    return open_list(versions, count, fd, err);
}

/* The caller closes `fd` if it has been set, even after a failure. */
static status_t open_file(file_server_t *server, slice_t name, int *fd, failure_t *err) {
    if (!server->store->is_local) {
        return failure_set(err, STATUS_NOT_FOUND, "its files are in an object store");
    }
    if (slice_is(name, STORE_VERSIONS)) {
        return open_versions(server, fd, err);
    }
    if (slice_is(name, FILE_CURRENT)) {
        return open_list(&(uint64_t){snapshot_cache_current(server->cache)}, 1, fd, err);
    }
    if (!manifest_allows_file(name) && !manifest_version_of(name)) {
        return failure_set(err, STATUS_FORBIDDEN, "only manifests and their files are served");
    }
    return store_open_file(server->store, arena_copy(&server->arena, name).data, fd, err);
}

static bool send_chunk(file_server_t *server, const chunk_t *chunk) {
    server->packed.size = 0;
    record_pack(chunk_record(), chunk, &server->packed);
    return wire_send(server->listener.socket, &server->requester, buffer_slice(&server->packed));
}

/* It stops at a full queue: that client has gone, or has asked for more than it can take. */
static status_t send_chunks(file_server_t *server, const chunk_request_t *request, int fd,
                            failure_t *err) {
    struct stat info;
    if (fstat(fd, &info)) {
        return failure_errno(err, "read the file");
    }
    chunk_t chunk = {.serial = request->serial,
                     .file_bytes = (uint64_t)info.st_size,
                     .offset = request->offset,
                     .data = {server->data, 0}};
    uint32_t sent = 0;
    do {
        uint64_t rest = chunk.file_bytes - MINIMUM(chunk.offset, chunk.file_bytes);
        chunk.data.size = MINIMUM(rest, CHUNK_BYTES);
        TRY(fd_read_at(fd, server->data, chunk.data.size, chunk.offset, "the file", err));
        if (!send_chunk(server, &chunk)) {
            break;
        }
        chunk.offset += chunk.data.size;
    } while (++sent < MINIMUM(request->chunks, MOST_CHUNKS) && chunk.offset < chunk.file_bytes);
    return STATUS_OK;
}

static status_t serve(file_server_t *server, zmq_msg_t *frame, chunk_request_t *request,
                      failure_t *err) {
    TRY(record_unpack(chunk_request_record(), request, frame_bytes(frame), &server->arena, err));
    if (!authenticator_sender(&server->config.network, CHANNEL_FILES, frame)) {
        return failure_set(err, STATUS_UNAVAILABLE, "key refused: it is no member's");
    }
    int fd = -1;
    status_t status = open_file(server, request->name, &fd, err);
    status = status ? status : send_chunks(server, request, fd, err);
    if (fd >= 0) {
        close(fd);
    }
    return status;
}

static void *run(void *argument) {
    file_server_t *server = argument;
    channel_listener_t *listener = &server->listener;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (!atomic_load(&server->stopping)) {
        zmq_pollitem_t item = {.socket = listener->socket, .events = ZMQ_POLLIN};
        bool asked = zmq_poll(&item, listener->socket != NULL, TICK_MS) > 0 &&
                     wire_receive(listener->socket, &server->requester, &frame);
        if (shared_config_has_changed(server->shared, &server->config)) {
            arena_free(&server->config.arena);
            server->config = shared_config_read(server->shared);
        }
        chunk_request_t request = {0};
        failure_t failure;
        if (asked && serve(server, &frame, &request, &failure)) {
            send_chunk(server, &(chunk_t){.serial = request.serial, .failure = failure});
        }
        arena_reset(&server->arena);
        listener_reopen(listener, &server->config.network);
    }
    zmq_msg_close(&frame);
    return NULL;
}

status_t file_server_start(file_server_t **out, const authenticator_t *authenticator,
                           shared_config_t *shared, store_t *store, const snapshot_cache_t *cache,
                           failure_t *err) {
    file_server_t *server = zalloc(sizeof *server);
    server->store = store;
    server->cache = cache;
    server->shared = shared;
    server->config = shared_config_read(shared);
    if (listener_open(&server->listener, authenticator, &server->config.network, CHANNEL_FILES,
                      err) ||
        thread_start(&server->thread, run, server, err)) {
        file_server_destroy(&server);
        return failure_code(err);
    }
    server->has_thread = true;
    *out = server;
    return STATUS_OK;
}

void file_server_destroy(file_server_t **server) {
    file_server_t *self = *server;
    if (!self) {
        return;
    }
    atomic_store(&self->stopping, true);
    if (self->has_thread) {
        pthread_join(self->thread, NULL);
    }
    wire_close(&self->listener.socket);
    arena_free(&self->config.arena);
    arena_free(&self->arena);
    buffer_free(&self->packed);
    free(self);
    *server = NULL;
}
