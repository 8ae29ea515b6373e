/* A handle is a fleet and a pool of its clients. Each request borrows one client. */
#include "clients/lib/tutti.h"

#include <pthread.h>

#include "actors/node/fleet.h"
#include "clients/lib/verbs.h"
#include "core/base/cancel.h"
#include "core/base/json.h"
#include "core/base/json_stream.h"
#include "core/base/system.h"
#include "core/index/ingest/load.h"

/* czmq aborts at its 1,025th socket, so each handle reserves as many as it could ever open. */
enum {
    MOST_CLIENTS = 16,
    MOST_SOCKETS = 1000,
    FLEET_SOCKETS = 100 + 3 * MOST_CLIENTS,
    SCANNER_SOCKETS = 10
};

struct tutti {
    store_t *store;
    fleet_t *fleet;
    uint32_t sockets;
    uint32_t forks; /* the process's `forks` when it was opened */
    atomic_bool wrote;

    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t returned;
    client_t *idle[MOST_CLIENTS];
    size_t idle_count;
    uint32_t client_count;
};

static _Atomic uint32_t reserved_sockets;

/* How many forks lie between this process and the one that loaded the library. */
static uint32_t forks;

/* Held while actors or clients are made. That takes the lock of random(), which a child must not
 * inherit, so a fork waits for it too. */
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

static void lock_starting(void) {
    pthread_mutex_lock(&starting);
}

static void unlock_starting(void) {
    pthread_mutex_unlock(&starting);
}

/* czmq gives the child a new context, with none of the parent's sockets. */
static void enter_child(void) {
    forks++;
    reserved_sockets = 0;
    unlock_starting();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_starting, unlock_starting, enter_child);
}

static _Thread_local const volatile sig_atomic_t *cancel_flag;

static bool flag_is_set(cancellation_t *cancellation) {
    (void)cancellation;
    return cancel_flag && __atomic_load_n(cancel_flag, __ATOMIC_RELAXED);
}

void tutti_cancel_on(const volatile sig_atomic_t *flag) {
    cancel_flag = flag;
}

typedef struct {
    progress_t progress;
    progress_heard_t heard;
    tutti_progress_fn *report;
    void *context;
} listener_t;

static _Thread_local listener_t listener;

static void tell_listener(progress_t *progress, const char *stage, uint64_t done, uint64_t total) {
    listener_t *self = (listener_t *)progress;
    if (progress_is_news(&self->heard, stage, done, total)) {
        self->report(self->context, stage, done, total);
    }
}

void tutti_progress_on(tutti_progress_fn *report, void *context) {
    listener = (listener_t){{tell_listener}, .report = report, .context = context};
}

const char *tutti_version(void) {
    return TUTTI_VERSION;
}

static char *text_of(const value_t *value) {
    buffer_t text = {0};
    json_append_any(&text, value);
    buffer_append_byte(&text, '\0');
    return text.data;
}

static char *text_of_failure(const failure_t *failure, arena_t *arena) {
    value_t error = error_response(failure, arena);
    return text_of(&error);
}

static status_t parse(value_t *out, const char *json, arena_t *arena, failure_t *err) {
    *out = value_object();
    if (json && strnlen(json, LIMIT_DOCUMENT_BYTES + 1) > LIMIT_DOCUMENT_BYTES) {
        return failure_set(err, STATUS_LIMIT, "the request is longer than the limit of %d bytes",
                           LIMIT_DOCUMENT_BYTES);
    }
    return json ? json_parse_with(out, slice_of(json), (json_options_t){.values = SIZE_MAX}, arena,
                                  err)
                : STATUS_OK;
}

/* Threads inherit their creator's signal mask, so the fleet's never take the host program's
 * signals. czmq seeds random() on first use, so the host's state is set aside meanwhile. */
static status_t start_fleet(tutti_t *tutti, uint32_t scanners, failure_t *err) {
    static _Alignas(int32_t) char ours[32];
    sigset_t all;
    sigset_t hosts;
    sigfillset(&all);
    lock_starting();
    pthread_sigmask(SIG_SETMASK, &all, &hosts);
    char *sequence = initstate(1, ours, sizeof ours);
    status_t status =
        fleet_start(&tutti->fleet,
                    &(fleet_options_t){.node = {.store = tutti->store, .scanners = scanners}}, err);
    setstate(sequence);
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    unlock_starting();
    return status;
}

#define FIELDS_open_options(ONE, MANY)                    \
    ONE(flag, create, "The database need not exist yet.") \
    ONE(uint32, threads, "How many threads search, and index.", .least = 1, .most = LIMIT_THREADS)
REQUEST(open_options)

static status_t start(tutti_t *tutti, const char *location, const char *json, arena_t *arena,
                      failure_t *err) {
    value_t given;
    TRY(parse(&given, json, arena, err));
    open_options_t options;
    TRY(open_options_parse(&options, &given, "the options", err));
    uint32_t scanners = options.threads ? options.threads : fleet_default_scanners();
    tutti->sockets = FLEET_SOCKETS + scanners * SCANNER_SOCKETS;
    if (atomic_fetch_add(&reserved_sockets, tutti->sockets) + tutti->sockets > MOST_SOCKETS) {
        return failure_set(
            err, STATUS_LIMIT,
            "this process has too many databases open: close one, or give them fewer threads");
    }
    TRY(store_open(&tutti->store, location ? location : "", options.create, err));
    return start_fleet(tutti, scanners, err);
}

tutti_t *tutti_open(const char *location, const char *options, char **error) {
    tutti_t *tutti = zalloc(sizeof *tutti);
    tutti->forks = forks;
    pthread_mutex_init(&tutti->lock, NULL);
    pthread_cond_init(&tutti->returned, NULL);
    arena_t arena = {0};
    failure_t failure;
    cancellation_t cancellation = {.is_requested = flag_is_set};
    cancel_watch(&cancellation);
    status_t status = start(tutti, location, options, &arena, &failure);
    cancel_watch(NULL);
    if (status) {
        tutti_close(tutti);
        tutti = NULL;
    }
    if (error) {
        *error = tutti ? NULL : text_of_failure(&failure, &arena);
    }
    arena_free(&arena);
    return tutti;
}

static status_t borrow_client(tutti_t *tutti, client_t **client, failure_t *err) {
    pthread_mutex_lock(&tutti->lock);
    while (tutti->idle_count == 0 && tutti->client_count == MOST_CLIENTS && !cancel_requested()) {
        int64_t end_ns = clock_wall_ns() + CANCEL_POLL_MS * MILLISECOND_NS;
        pthread_cond_timedwait(&tutti->returned, &tutti->lock,
                               &(struct timespec){end_ns / SECOND_NS, end_ns % SECOND_NS});
    }
    status_t status = cancel_check(err);
    if (!status && tutti->idle_count) {
        *client = tutti->idle[--tutti->idle_count];
    } else if (!status) {
        lock_starting();
        status =
            client_open_sibling(client, fleet_client(tutti->fleet), tutti->client_count + 1, err);
        unlock_starting();
        tutti->client_count += !status;
    }
    pthread_mutex_unlock(&tutti->lock);
    return status;
}

static void return_client(tutti_t *tutti, client_t *client) {
    pthread_mutex_lock(&tutti->lock);
    tutti->idle[tutti->idle_count++] = client;
    pthread_cond_signal(&tutti->returned);
    pthread_mutex_unlock(&tutti->lock);
}

/* The answer is valid until the client is next used. A cancelled request is still answered, so no
 * stray answer is left for the next request. */
static status_t send_and_wait(client_t *client, library_call_t *call, answer_t *answer,
                              failure_t *err) {
    message_t *request = &call->request;
    const operation_t *operation = call->call.operation;
    body_form_t form = operation && !operation->to_response ? BODY_PACKED : BODY_DECODED;
    TRY(client_send(client, request, err));
    bool cancelled = false;
    const message_t *reply;
    while (!(reply = client_poll(client, form))) {
        if (!cancelled && cancel_requested()) {
            cancelled = true;
            client_cancel(client, request->id,
                          request->type == MESSAGE_write
                              ? SLICE("the write may or may not have been applied")
                              : SLICE("its caller gave up"));
        }
        client_wait(client, CANCEL_POLL_MS * MILLISECOND_NS);
    }
    assert(reply->id == request->id);
    *answer = reply->answer;
    return STATUS_OK;
}

static status_t execute(tutti_t *tutti, const char *verb, question_t question, char **response,
                        arena_t *arena, failure_t *err) {
    library_call_t call;
    client_t *client;
    if (tutti->forks != forks) {
        return failure_set(err, STATUS_INVALID,
                           "this handle was opened before a fork: open the database again");
    }
    value_t result;
    if (verb && strcmp(verb, COPY_VERB) == 0) {
        TRY(verb_copy(&result, &question.body, tutti->store, arena, err));
        *response = text_of(&result);
        return STATUS_OK;
    }
    thread_pool_install(fleet_pool(tutti->fleet));
    listener_t own = listener;
    status_t status = verb_prepare(&call, slice_of(verb ? verb : ""), &question, tutti->store,
                                   own.report ? &own.progress : NULL, arena, err);
    thread_pool_install(NULL);
    TRY(status);
    if (borrow_client(tutti, &client, err)) {
        if (!call.call.operation) {
            const change_t *change = &call.request.write;
            load_discard(tutti->store, change->files, change->files_count);
        }
        return failure_code(err);
    }
    answer_t answer;
    bool failed = send_and_wait(client, &call, &answer, err) ||
                  verb_conclude(&result, &call, &answer, arena, err);
    if (!failed) {
        *response = text_of(&result);
    }
    return_client(tutti, client);
    if (call.request.type == MESSAGE_write) {
        tutti->wrote = true;
    }
    return failed ? failure_code(err) : STATUS_OK;
}

int tutti_request(tutti_t *tutti, const char *verb, const char *collection, const char *request,
                  char **response) {
    arena_t arena = {0};
    failure_t failure;
    question_t question = {.collection = slice_of(collection ? collection : "default")};
    cancellation_t cancellation = {.is_requested = flag_is_set};
    cancel_watch(&cancellation);
    bool failed = collection_check_name(question.collection, &failure) ||
                  parse(&question.body, request, &arena, &failure) ||
                  execute(tutti, verb, question, response, &arena, &failure);
    cancel_watch(NULL);
    if (failed) {
        *response = text_of_failure(&failure, &arena);
    }
    arena_free(&arena);
    return failed ? -1 : 0;
}

void tutti_free(char *json) {
    free(json);
}

void tutti_close(tutti_t *tutti) {
    if (!tutti || tutti->forks != forks) {
        return;
    }
    if (tutti->wrote && !flag_is_set(NULL)) {
        failure_t ignored; /* the writes are safe, and the next writer merges */
        ignored.code = fleet_await_merges(tutti->fleet, &ignored);
    }
    for (size_t i = 0; i < tutti->idle_count; i++) {
        client_destroy(&tutti->idle[i]);
    }
    fleet_destroy(&tutti->fleet);
    store_destroy(&tutti->store);
    reserved_sockets -= tutti->sockets;
    pthread_cond_destroy(&tutti->returned);
    pthread_mutex_destroy(&tutti->lock);
    free(tutti);
}
