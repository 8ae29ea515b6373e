/* The backend that asks a server. Each request in flight has a thread and a connection, made when
 * first needed. Writes go one at a time, since those on different connections could overtake each
 * other, and must apply in the order given. */
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clients/backend/backend.h"
#include "clients/remote/ingest.h"
#include "core/base/environment.h"

enum { MOST_CONNECTIONS = 64 };

typedef struct trip {
    struct trip *next;
    arena_t arena;
    remote_request_t request;
    size_t ids; /* that a `get` asks for */
    message_t reply;
} trip_t;

typedef struct {
    trip_t *first;
    trip_t *last;
} queue_t;

typedef struct {
    backend_t backend;
    arena_t arena;
    remote_server_t server;
    http_connection_t *connection; /* the command's own thread's */
    uint64_t last_id;
    size_t in_flight;
    trip_t *lent;
    pthread_t threads[MOST_CONNECTIONS];
    size_t thread_count;
    int bell; /* counts the trips that have ended */

    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t changed;
    queue_t waiting;
    queue_t ended;
    bool closing;
} remote_t;

static void queue_push(queue_t *queue, trip_t *trip) {
    trip->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = trip;
    queue->last = trip;
}

static trip_t *queue_pop(queue_t *queue) {
    trip_t *trip = queue->first;
    queue->first = trip ? trip->next : NULL;
    return trip;
}

static void trip_destroy(trip_t **trip) {
    if (*trip) {
        arena_free(&(*trip)->arena);
        free(*trip);
        *trip = NULL;
    }
}

static status_t travel(const remote_server_t *server, http_connection_t **connection, trip_t *trip,
                       failure_t *err) {
    value_t *body = &trip->reply.answer.body;
    TRY(*connection ? STATUS_OK : http_connection_open(connection, err));
    TRY(server_send(server, *connection, &trip->request, body, &trip->arena, err));
    const value_t *documents = value_get(body, "documents");
    if (trip->request.operation == &API[OPERATION_get] && documents->count != trip->ids) {
        return failure_set(err, STATUS_MISMATCH, "%s gave %zu documents for %zu ids", server->url,
                           documents->count, trip->ids);
    }
    return STATUS_OK;
}

static void *work(void *context) {
    remote_t *remote = context;
    http_connection_t *connection = NULL;
    pthread_mutex_lock(&remote->lock);
    while (!remote->closing) {
        trip_t *trip = queue_pop(&remote->waiting);
        if (!trip) {
            pthread_cond_wait(&remote->changed, &remote->lock);
            continue;
        }
        pthread_mutex_unlock(&remote->lock);
        failure_t failure;
        if (travel(&remote->server, &connection, trip, &failure)) {
            trip->reply.answer.failure = failure;
        }
        pthread_mutex_lock(&remote->lock);
        queue_push(&remote->ended, trip);
        eventfd_write(remote->bell, 1);
    }
    pthread_mutex_unlock(&remote->lock);
    http_connection_destroy(&connection);
    return NULL;
}

/* A command sends only writes or none, so one thread keeps writes in order. */
static status_t staff(remote_t *remote, const operation_t *operation, failure_t *err) {
    size_t most = operation->effect != EFFECT_NONE ? 1 : MOST_CONNECTIONS;
    if (remote->thread_count <= remote->in_flight && remote->thread_count < most) {
        int error = pthread_create(&remote->threads[remote->thread_count], NULL, work, remote);
        if (error) {
            return failure_set(err, STATUS_IO, "start a thread: %s", strerror(error));
        }
        remote->thread_count++;
    }
    return STATUS_OK;
}

static status_t send_call(backend_t *backend, const api_call_t *call, uint64_t *id,
                          failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    trip_t *trip = zalloc(sizeof *trip);
    if (remote_request_of(&trip->request, call, &trip->arena, err) ||
        staff(remote, call->operation, err)) {
        trip_destroy(&trip);
        return failure_code(err);
    }
    trip->ids = call->operation == &API[OPERATION_get] ? value_get(&call->body, "ids")->count : 0;
    trip->reply.type = MESSAGE_answer;
    trip->reply.id = *id = ++remote->last_id;
    remote->in_flight++;
    pthread_mutex_lock(&remote->lock);
    queue_push(&remote->waiting, trip);
    pthread_cond_signal(&remote->changed);
    pthread_mutex_unlock(&remote->lock);
    return STATUS_OK;
}

static const message_t *receive(backend_t *backend, int fd) {
    remote_t *remote = (remote_t *)backend;
    trip_destroy(&remote->lent);
    struct pollfd watched[] = {{remote->bell, POLLIN, 0}, {fd, POLLIN, 0}};
    for (eventfd_t one; eventfd_read(remote->bell, &one);) {
        if (watched[1].revents) {
            return NULL;
        }
        poll(watched, COUNT_OF(watched), -1);
    }
    pthread_mutex_lock(&remote->lock);
    remote->lent = queue_pop(&remote->ended);
    pthread_mutex_unlock(&remote->lock);
    remote->in_flight--;
    return &remote->lent->reply;
}

static status_t ingest(backend_t *backend, const ingest_job_t *order, value_t *outcome,
                       arena_t *arena, failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    return server_ingest(&remote->server, remote->connection, order, outcome, arena, err);
}

/* A server does its own. */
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
        trip_destroy(&remote->lent);
        remote->lent = queue_pop(remote->waiting.first ? &remote->waiting : &remote->ended);
    } while (remote->lent);
    if (remote->bell >= 0) {
        close(remote->bell);
    }
    pthread_cond_destroy(&remote->changed);
    pthread_mutex_destroy(&remote->lock);
    http_connection_destroy(&remote->connection);
    arena_free(&remote->arena);
    free(remote);
}

static status_t prepare(remote_t *remote, const char *location, failure_t *err) {
    remote->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    if (remote->bell < 0) {
        return failure_errno(err, "make an event descriptor");
    }
    TRY(server_locate(&remote->server, location, &remote->arena, err));
    return http_connection_open(&remote->connection, err);
}

status_t remote_open(backend_t **out, const char *location, failure_t *err) {
    static const backend_methods_t methods = {send_call, receive, ingest, await_merges, destroy};
    remote_t *remote = zalloc(sizeof *remote);
    const char *scratch = environment_text("TMPDIR");
    remote->backend = (backend_t){&methods, scratch ? scratch : "/var/tmp"};
    pthread_mutex_init(&remote->lock, NULL);
    pthread_cond_init(&remote->changed, NULL);
    if (prepare(remote, location, err)) {
        destroy(&remote->backend);
        return failure_code(err);
    }
    *out = &remote->backend;
    return STATUS_OK;
}
