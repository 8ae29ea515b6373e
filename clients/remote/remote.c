/* The backend that talks to a server. Each request in flight has a thread and a connection, made on
 * demand. Writes go one at a time, since on two connections they could overtake each other. */
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clients/backend/backend.h"
#include "clients/remote/ingest.h"
#include "core/base/environment.h"
#include "core/base/thread.h"

enum { MOST_CONNECTIONS = 64 };

typedef struct remote_call {
    struct remote_call *next;
    arena_t arena;
    remote_request_t request;
    size_t ids; /* that a `get` asks for */
    message_t reply;
} remote_call_t;

typedef struct {
    remote_call_t *first;
    remote_call_t *last;
} call_queue_t;

typedef struct {
    backend_t backend;
    arena_t arena;
    remote_server_t server;
    http_connection_t *connection; /* for the caller's own thread */
    uint64_t last_id;
    size_t in_flight;
    remote_call_t *received;
    pthread_t threads[MOST_CONNECTIONS];
    size_t thread_count;
    int ended_fd; /* an eventfd that counts the ended requests */

    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t changed;
    call_queue_t waiting;
    call_queue_t ended;
    bool closing;
} remote_t;

static void queue_push(call_queue_t *queue, remote_call_t *pending) {
    pending->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
}

static remote_call_t *queue_pop(call_queue_t *queue) {
    remote_call_t *pending = queue->first;
    queue->first = pending ? pending->next : NULL;
    return pending;
}

static void remote_call_destroy(remote_call_t **pending) {
    if (*pending) {
        arena_free(&(*pending)->arena);
        free(*pending);
        *pending = NULL;
    }
}

static status_t perform(const remote_server_t *server, http_connection_t **connection,
                        remote_call_t *pending, failure_t *err) {
    value_t *body = &pending->reply.answer.body;
    TRY(*connection ? STATUS_OK : http_connection_open(connection, err));
    TRY(server_send(server, *connection, &pending->request, body, &pending->arena, err));
    const value_t *documents = value_get(body, "documents");
    if (pending->request.operation == &API[OPERATION_get] && documents->count != pending->ids) {
        return failure_set(err, STATUS_MISMATCH, "%s gave %zu documents for %zu ids", server->url,
                           documents->count, pending->ids);
    }
    return STATUS_OK;
}

static void *work(void *context) {
    remote_t *remote = context;
    http_connection_t *connection = NULL;
    pthread_mutex_lock(&remote->lock);
    while (!remote->closing) {
        remote_call_t *pending = queue_pop(&remote->waiting);
        if (!pending) {
            pthread_cond_wait(&remote->changed, &remote->lock);
            continue;
        }
        pthread_mutex_unlock(&remote->lock);
        failure_t failure;
        if (perform(&remote->server, &connection, pending, &failure)) {
            pending->reply.answer.failure = failure;
        }
        pthread_mutex_lock(&remote->lock);
        queue_push(&remote->ended, pending);
        eventfd_write(remote->ended_fd, 1);
    }
    pthread_mutex_unlock(&remote->lock);
    http_connection_destroy(&connection);
    return NULL;
}

/* Adds a thread if all are busy. A command sends only writes or none; one thread orders them. */
static status_t ensure_thread(remote_t *remote, const operation_t *operation, failure_t *err) {
    size_t most = operation->effect != EFFECT_NONE ? 1 : MOST_CONNECTIONS;
    if (remote->thread_count <= remote->in_flight && remote->thread_count < most) {
        TRY(thread_start(&remote->threads[remote->thread_count], work, remote, err));
        remote->thread_count++;
    }
    return STATUS_OK;
}

static status_t send_call(backend_t *backend, const api_call_t *call, uint64_t *id,
                          failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    remote_call_t *pending = zalloc(sizeof *pending);
    if (remote_request_of(&pending->request, call, &pending->arena, err) ||
        ensure_thread(remote, call->operation, err)) {
        remote_call_destroy(&pending);
        return failure_code(err);
    }
    pending->ids =
        call->operation == &API[OPERATION_get] ? value_get(&call->body, "ids")->count : 0;
    pending->reply.type = MESSAGE_answer;
    pending->reply.id = *id = ++remote->last_id;
    remote->in_flight++;
    pthread_mutex_lock(&remote->lock);
    queue_push(&remote->waiting, pending);
    pthread_cond_signal(&remote->changed);
    pthread_mutex_unlock(&remote->lock);
    return STATUS_OK;
}

static const message_t *receive(backend_t *backend, int fd) {
    remote_t *remote = (remote_t *)backend;
    remote_call_destroy(&remote->received);
    struct pollfd watched[] = {{remote->ended_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    for (eventfd_t one; eventfd_read(remote->ended_fd, &one);) {
        if (watched[1].revents) {
            return NULL;
        }
        poll(watched, COUNT_OF(watched), -1);
    }
    pthread_mutex_lock(&remote->lock);
    remote->received = queue_pop(&remote->ended);
    pthread_mutex_unlock(&remote->lock);
    remote->in_flight--;
    return &remote->received->reply;
}

static status_t ingest(backend_t *backend, const ingest_job_t *job, value_t *outcome,
                       arena_t *arena, failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    return server_ingest(&remote->server, remote->connection, job, outcome, arena, err);
}

/* A server merges by itself. */
static status_t await_merges(backend_t *backend, failure_t *err) {
    (void)backend, (void)err;
    return STATUS_OK;
}

static void destroy(backend_t *backend) {
    remote_t *remote = (remote_t *)backend;
    pthread_mutex_lock(&remote->lock);
    remote->closing = true;
    pthread_cond_broadcast(&remote->changed);
    pthread_mutex_unlock(&remote->lock);
    for (size_t i = 0; i < remote->thread_count; i++) {
        pthread_join(remote->threads[i], NULL);
    }
    do {
        remote_call_destroy(&remote->received);
        remote->received = queue_pop(remote->waiting.first ? &remote->waiting : &remote->ended);
    } while (remote->received);
    if (remote->ended_fd >= 0) {
        close(remote->ended_fd);
    }
    pthread_cond_destroy(&remote->changed);
    pthread_mutex_destroy(&remote->lock);
    http_connection_destroy(&remote->connection);
    arena_free(&remote->arena);
    free(remote);
}

static status_t prepare(remote_t *remote, const char *location, failure_t *err) {
    remote->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    if (remote->ended_fd < 0) {
        return failure_errno(err, "make an event descriptor");
    }
    TRY(server_locate(&remote->server, location, &remote->arena, err));
    return http_connection_open(&remote->connection, err);
}

status_t remote_open(backend_t **out, const char *location, failure_t *err) {
    static const backend_methods_t methods = {send_call, receive, ingest, await_merges, destroy};
    remote_t *remote = zalloc(sizeof *remote);
    const char *scratch = environment_text("TMPDIR");
    remote->backend = (backend_t){&methods, .scratch = scratch ? scratch : "/var/tmp"};
    pthread_mutex_init(&remote->lock, NULL);
    pthread_cond_init(&remote->changed, NULL);
    if (prepare(remote, location, err)) {
        destroy(&remote->backend);
        return failure_code(err);
    }
    *out = &remote->backend;
    return STATUS_OK;
}
