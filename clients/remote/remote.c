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
#include "core/base/limits.h"
#include "proto/api/request.h"

enum { MOST_CONNECTIONS = 64 };

typedef struct trip {
    struct trip *next;
    arena_t arena;
    remote_call_t exchange;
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

typedef struct {
    message_type_t type;
    effect_t effect;
    const char *method;
    const char *action;
    const shape_t *shape;
    bool is_maintenance;
} verb_t;

static const verb_t VERBS[] = {
    {MESSAGE_search, EFFECT_NONE, "POST", "search", SHAPE_SEARCH, false},
    {MESSAGE_suggest, EFFECT_NONE, "POST", "suggest", SHAPE_SUGGEST, false},
    {MESSAGE_get, EFFECT_NONE, "POST", "get", SHAPE_GET, false},
    {MESSAGE_status, EFFECT_NONE, "GET", "status", SHAPE_STATUS, false},
    {MESSAGE_nodes, EFFECT_NONE, "GET", "nodes", SHAPE_NODES, false},
    {MESSAGE_overview, EFFECT_NONE, "GET", "status", SHAPE_OVERVIEW, false},
    {MESSAGE_analyze, EFFECT_NONE, "POST", "analyze", SHAPE_ANALYZE, false},
    {MESSAGE_write, EFFECT_ONCE, "POST", "write", SHAPE_OUTCOME, false},
    {MESSAGE_compact, EFFECT_NONE, "POST", "compact", SHAPE_OUTCOME, true},
    {MESSAGE_reshard, EFFECT_NONE, "POST", "reshard", SHAPE_OUTCOME, true},
    {MESSAGE_cleanup, EFFECT_NONE, "POST", "cleanup", SHAPE_CLEANED, true},
    {MESSAGE_profile, EFFECT_NONE, "POST", "profile", SHAPE_ANY, true},
    {MESSAGE_verify, EFFECT_NONE, "POST", "verify", SHAPE_VERIFIED, true},
};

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
    TRY(server_exchange(server, *connection, &trip->exchange, body, &trip->arena, err));
    const value_t *documents = value_get(body, "documents");
    if (trip->exchange.shape == SHAPE_GET && documents->count != trip->ids) {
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

static int64_t timeout_ms_of(const value_t *body) {
    const value_t *given = value_get(body, "timeout_ms");
    return given && given->kind == VALUE_INT ? MAXIMUM(0, MINIMUM(given->integer, LIMIT_TIMEOUT_MS))
                                             : DEFAULT_TIMEOUT_MS;
}

static status_t plan_trip(trip_t *trip, message_type_t type, const question_t *question,
                          failure_t *err) {
    const verb_t *verb = VERBS;
    while (verb->type != type) {
        verb++;
        assert(verb < VERBS + COUNT_OF(VERBS));
    }
    bool of_all = type == MESSAGE_nodes || type == MESSAGE_overview ||
                  (type == MESSAGE_verify && !question->collection.size);
    TRY(of_all ? STATUS_OK : collection_check_name(question->collection, err));
    options_t body =
        options_of(&question->body, type == MESSAGE_write ? "the write" : "the request");
    if (body.failure.code) {
        return options_finish(&body, err);
    }
    trip->exchange = (remote_call_t){
        .method = verb->method,
        .path = of_all ? arena_printf(&trip->arena, "/v1/%s", verb->action).data
                       : server_path(question->collection, verb->action, &trip->arena),
        .body = server_body(&question->body, &trip->arena),
        .effect = verb->effect,
        .work_ms = verb->is_maintenance || type == MESSAGE_write ? LIMIT_TIMEOUT_MS
                                                                 : timeout_ms_of(&question->body),
        .shape = verb->shape};
    if (type == MESSAGE_write && value_get_text(&question->body, "idempotency_key").size) {
        trip->exchange.effect = EFFECT_KEYED;
    }
    trip->ids = type == MESSAGE_get ? value_get(&question->body, "ids")->count : 0;
    return STATUS_OK;
}

/* A command sends only writes or none, so one thread keeps writes in order. */
static status_t staff(remote_t *remote, message_type_t type, failure_t *err) {
    size_t most = type == MESSAGE_write ? 1 : MOST_CONNECTIONS;
    if (remote->thread_count <= remote->in_flight && remote->thread_count < most) {
        int error = pthread_create(&remote->threads[remote->thread_count], NULL, work, remote);
        if (error) {
            return failure_set(err, STATUS_IO, "start a thread: %s", strerror(error));
        }
        remote->thread_count++;
    }
    return STATUS_OK;
}

static status_t send_request(backend_t *backend, message_type_t type, const question_t *question,
                             uint64_t *id, failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    trip_t *trip = zalloc(sizeof *trip);
    if (plan_trip(trip, type, question, err) || staff(remote, type, err)) {
        trip_destroy(&trip);
        return failure_code(err);
    }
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

static status_t ingest(backend_t *backend, const ingest_job_t *order, outcome_t *outcome,
                       ingested_t *report, arena_t *arena, failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    return server_ingest(&remote->server, remote->connection, order, outcome, report, arena, err);
}

static status_t tokens(backend_t *backend, tokens_action_t action, value_t body, value_t *answer,
                       arena_t *arena, failure_t *err) {
    remote_t *remote = (remote_t *)backend;
    remote_call_t exchange = {"GET", "/v1/tokens", .work_ms = DEFAULT_TIMEOUT_MS,
                              .shape = SHAPE_TOKENS};
    if (action == TOKENS_CREATE) {
        exchange.method = "POST";
        exchange.body = server_body(&body, arena);
        exchange.shape = SHAPE_TOKEN;
    } else if (action == TOKENS_REVOKE) {
        exchange.method = "DELETE";
        exchange.path =
            arena_printf(arena, "/v1/tokens/%s", http_escape(body.text, "", arena)).data;
        exchange.shape = SHAPE_REVOKED;
    }
    exchange.effect = action == TOKENS_LIST ? EFFECT_NONE : EFFECT_ONCE;
    return server_exchange(&remote->server, remote->connection, &exchange, answer, arena, err);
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
    static const backend_methods_t methods = {send_request, receive,      ingest,
                                              tokens,       await_merges, destroy};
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
