/* A fetch takes a connection from a pool, or dials one, and runs on its caller's thread. Flow
 * control is by credit: it requests a full window of chunks, and one more as each arrives. */
#include "actors/transport/file_client.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "actors/transport/dial.h"
#include "actors/transport/file_server.h"
#include "core/base/system.h"

#define STALL_NS (2 * SECOND_NS)

/* How soon a waiting fetch notices that its connection has failed, or that it must stop. */
enum { TICK_MS = 10 };

typedef struct {
    uint32_t node;
    uint64_t generation; /* of the configuration under which it was dialled */
    uint64_t serial;     /* of its latest fetch, to tell its chunks from those of earlier ones */
    dial_t dial;
} file_connection_t;

struct file_client {
    file_source_t file_source;
    void *context;
    shared_config_t shared;
    atomic_bool stopping;
    pthread_mutex_t lock; /* of `idle` */
    LIST(file_connection_t) idle;
};

typedef struct {
    file_client_t *client;
    file_connection_t conn;
    const char *name;
    int fd;
    uint64_t received; /* both are offsets in the file */
    uint64_t requested;
    bool is_done;
    zmq_msg_t frame;
    arena_t arena;
} file_transfer_t;

/* Also closes idle connections that have failed, or date from an earlier configuration. */
static bool take_idle(file_client_t *client, uint32_t node, file_connection_t *out) {
    bool found = false;
    size_t kept = 0;
    pthread_mutex_lock(&client->lock);
    for (size_t i = 0; i < client->idle.count; i++) {
        file_connection_t *conn = &client->idle.items[i];
        failure_t failure;
        if (conn->generation != atomic_load(&client->shared.generation) ||
            (conn->node == node && dial_advance(&conn->dial, &failure))) {
            dial_close(&conn->dial);
        } else if (conn->node == node && !found) {
            *out = *conn;
            found = true;
        } else {
            client->idle.items[kept++] = *conn;
        }
    }
    client->idle.count = kept;
    pthread_mutex_unlock(&client->lock);
    return found;
}

static status_t take_connection(file_client_t *client, uint32_t node, file_connection_t *conn,
                                failure_t *err) {
    if (take_idle(client, node, conn)) {
        return STATUS_OK;
    }
    network_config_t config = shared_config_read(&client->shared);
    const network_member_t *member = network_find(&config.network, node);
    *conn = (file_connection_t){.node = node, .generation = config.generation};
    if (member) {
        dial_begin(&conn->dial, client->context, &config.network, member, CHANNEL_FILES);
    }
    arena_free(&config.arena);
    return member ? STATUS_OK : failure_set(err, STATUS_UNAVAILABLE, "it is no member");
}

static void return_connection(file_client_t *client, const file_connection_t *conn) {
    pthread_mutex_lock(&client->lock);
    list_push(&client->idle, *conn);
    pthread_mutex_unlock(&client->lock);
}

static status_t check_running(file_client_t *client, failure_t *err) {
    return atomic_load(&client->stopping)
               ? failure_set(err, STATUS_UNAVAILABLE, "this node is stopping")
               : STATUS_OK;
}

static status_t await_socket(file_transfer_t *transfer, failure_t *err) {
    dial_t *dial = &transfer->conn.dial;
    while (!dial->socket) {
        TRY(check_running(transfer->client, err));
        TRY(dial_advance(dial, err));
        zmq_poll(NULL, 0, dial->socket ? 0 : TICK_MS);
    }
    return STATUS_OK;
}

static status_t request_chunks(file_transfer_t *transfer, uint32_t chunks, failure_t *err) {
    chunk_request_t request = {transfer->conn.serial, slice_of(transfer->name), transfer->requested,
                               chunks};
    transfer->requested += (uint64_t)chunks * CHUNK_BYTES;
    buffer_t packed = {0};
    record_pack(chunk_request_record(), &request, &packed);
    bool sent = wire_send(transfer->conn.dial.socket, NULL, buffer_slice(&packed));
    buffer_free(&packed);
    if (!sent) {
        TRY(dial_advance(&transfer->conn.dial, err));
        return failure_set(err, STATUS_UNAVAILABLE, "%s takes no requests",
                           transfer->conn.dial.address);
    }
    return STATUS_OK;
}

static status_t await_chunk(file_transfer_t *transfer, chunk_t *chunk, failure_t *err) {
    dial_t *dial = &transfer->conn.dial;
    for (int64_t deadline_ns = clock_now_ns() + STALL_NS;;) {
        TRY(check_running(transfer->client, err));
        zmq_pollitem_t item = {.socket = dial->socket, .events = ZMQ_POLLIN};
        if (zmq_poll(&item, 1, TICK_MS) > 0 && wire_receive(dial->socket, NULL, &transfer->frame)) {
            arena_reset(&transfer->arena);
            TRY(record_unpack(chunk_record(), chunk, frame_bytes(&transfer->frame),
                              &transfer->arena, err));
            if (chunk->serial == transfer->conn.serial) {
                return STATUS_OK;
            }
        }
        TRY(dial_advance(dial, err));
        if (clock_now_ns() > deadline_ns) {
            return failure_set(err, STATUS_UNAVAILABLE, "%s did not answer in %" PRId64 " ms",
                               dial->address, STALL_NS / MILLISECOND_NS);
        }
    }
}

static status_t take_chunk(file_transfer_t *transfer, const chunk_t *chunk, failure_t *err) {
    if (chunk->failure.code) {
        *err = chunk->failure;
        return failure_code(err);
    }
    uint64_t rest = chunk->file_bytes - MINIMUM(chunk->offset, chunk->file_bytes);
    if (chunk->offset != transfer->received || chunk->data.size != MINIMUM(rest, CHUNK_BYTES)) {
        return failure_set(err, STATUS_UNAVAILABLE, "the chunk at byte %" PRIu64 " was lost",
                           transfer->received);
    }
    TRY(fd_write(transfer->fd, chunk->data, transfer->name, err));
    transfer->received += chunk->data.size;
    transfer->is_done = transfer->received >= chunk->file_bytes;
    return transfer->requested < chunk->file_bytes ? request_chunks(transfer, 1, err) : STATUS_OK;
}

static status_t transfer_file(file_transfer_t *transfer, failure_t *err) {
    off_t size = lseek(transfer->fd, 0, SEEK_END);
    if (size < 0) {
        return failure_errno(err, "resume %s", transfer->name);
    }
    transfer->received = transfer->requested = (uint64_t)size;
    transfer->conn.serial++;
    TRY(await_socket(transfer, err));
    TRY(request_chunks(transfer, MOST_CHUNKS, err));
    while (!transfer->is_done) {
        chunk_t chunk = {0};
        TRY(await_chunk(transfer, &chunk, err));
        TRY(take_chunk(transfer, &chunk, err));
    }
    return STATUS_OK;
}

static status_t name_node(file_client_t *client, uint32_t node, failure_t *err) {
    network_config_t config = shared_config_read(&client->shared);
    const network_member_t *member = network_find(&config.network, node);
    if (member) {
        failure_prefix(err, "node %s", member->name);
    } else {
        failure_prefix(err, "node number %u", node);
    }
    arena_free(&config.arena);
    return failure_code(err);
}

static status_t fetch(file_source_t *file_source, uint32_t node, const char *name, int fd,
                      failure_t *err) {
    file_client_t *client = (file_client_t *)file_source;
    file_transfer_t transfer = {.client = client, .name = name, .fd = fd};
    zmq_msg_init(&transfer.frame);
    status_t status = take_connection(client, node, &transfer.conn, err);
    status = status ? status : transfer_file(&transfer, err);
    if (!status || status == STATUS_NOT_FOUND) {
        return_connection(client, &transfer.conn);
    } else {
        dial_close(&transfer.conn.dial);
    }
    zmq_msg_close(&transfer.frame);
    arena_free(&transfer.arena);
    return status ? name_node(client, node, err) : STATUS_OK;
}

status_t file_client_open(file_client_t **out, const network_t *network, failure_t *err) {
    void *context;
    TRY(network_check(network, err));
    TRY(wire_context_new(&context, err));
    file_client_t *client = zalloc(sizeof *client);
    client->file_source.fetch = fetch;
    client->context = context;
    pthread_mutex_init(&client->lock, NULL);
    shared_config_init(&client->shared, network);
    *out = client;
    return STATUS_OK;
}

void file_client_destroy(file_client_t **client) {
    file_client_t *self = *client;
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->idle.count; i++) {
        dial_close(&self->idle.items[i].dial);
    }
    wire_context_destroy(&self->context);
    shared_config_free(&self->shared);
    pthread_mutex_destroy(&self->lock);
    free(self->idle.items);
    free(self);
    *client = NULL;
}

file_source_t *file_client_source(file_client_t *client) {
    return &client->file_source;
}

static status_t fetch_list(file_client_t *client, uint32_t node, const char *name,
                           uint64_t **versions, size_t *count, arena_t *arena, failure_t *err) {
    int fd = memfd_create("versions", MFD_CLOEXEC);
    if (fd < 0) {
        return failure_errno(err, "list the versions");
    }
    status_t status = fetch(&client->file_source, node, name, fd, err);
    if (!status) {
        *count = (size_t)lseek(fd, 0, SEEK_END) / sizeof **versions;
        *versions = arena_array(arena, uint64_t, *count);
        status = fd_read_at(fd, *versions, *count * sizeof **versions, 0, "the versions", err);
    }
    close(fd);
    return status;
}

status_t file_client_versions(file_client_t *client, uint32_t node, uint64_t **versions,
                              size_t *count, arena_t *arena, failure_t *err) {
    return fetch_list(client, node, STORE_VERSIONS, versions, count, arena, err);
}

status_t file_client_current(file_client_t *client, uint32_t node, uint64_t *current,
                             arena_t *arena, failure_t *err) {
    uint64_t *versions;
    size_t count;
    TRY(fetch_list(client, node, FILE_CURRENT, &versions, &count, arena, err));
    *current = count ? versions[0] : 0;
    return STATUS_OK;
}

void file_client_reconfigure(file_client_t *client, const network_t *network) {
    shared_config_set(&client->shared, network);
}

void file_client_stop(file_client_t *client) {
    atomic_store(&client->stopping, true);
}
