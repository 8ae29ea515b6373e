#include "clients/lib/verbs.h"

#include "core/base/spelling.h"
#include "core/index/ingest/ingest.h"

typedef status_t prepare_fn(library_call_t *call, const question_t *question, store_t *store,
                            arena_t *arena, failure_t *err);

static status_t prepare_write(library_call_t *call, const question_t *question, store_t *store,
                              arena_t *arena, failure_t *err) {
    (void)store;
    return change_parse(&call->request.write, question->collection, &question->body, arena, err);
}

static status_t prepare_create(library_call_t *call, const question_t *question, store_t *store,
                               arena_t *arena, failure_t *err) {
    (void)store;
    call->request.write = (change_t){.collection = question->collection};
    return change_declare(&call->request.write, &question->body, arena, err);
}

static status_t prepare_drop(library_call_t *call, const question_t *question, store_t *store,
                             arena_t *arena, failure_t *err) {
    (void)store, (void)arena;
    options_t options = options_of(&question->body, "the request");
    call->request.write = (change_t){.collection = question->collection, .drop = true};
    return options_finish(&options, err);
}

/* "-" would be the host's standard input. */
static status_t add_file(ingest_job_t *order, const value_t *path, slice_t field, arena_t *arena,
                         failure_t *err) {
    if (path->kind != VALUE_TEXT || slice_is(path->text, "-") ||
        memchr(path->text.data, 0, path->text.size)) {
        return failure_set(err, STATUS_INVALID, "an ingest reads files, each named by its path");
    }
    arena_push(arena, order->files, order->file_count,
               (ingest_file_t){origin_of(arena_copy(arena, path->text).data), field});
    return STATUS_OK;
}

static status_t prepare_ingest(library_call_t *call, const question_t *question, store_t *store,
                               arena_t *arena, failure_t *err) {
    options_t options = options_of(&question->body, "the request");
    ingest_job_t order = {.collection = question->collection,
                          .options = ingest_options_read(&options)};
    value_t files = options_texts(&options, "files");
    const value_t *vectors = options_value(&options, "vectors", VALUE_OBJECT);
    TRY(options_finish(&options, err));
    if (files.count == 0) {
        return failure_set(err, STATUS_INVALID, "an ingest needs \"files\"");
    }
    for (size_t i = 0; i < files.count; i++) {
        TRY(add_file(&order, &files.items[i], (slice_t){0}, arena, err));
    }
    for (size_t i = 0; vectors && i < vectors->count; i++) {
        TRY(add_file(&order, &vectors->members[i].value, vectors->members[i].key, arena, err));
    }
    call->is_ingest = true;
    return ingest_prepare(&call->request.write, &call->report, store, &order, arena, err);
}

static const struct {
    const char *name;
    message_type_t type;
    prepare_fn *prepare; /* NULL for a question that goes as it is */
} VERBS[] = {
    {"search", MESSAGE_search, NULL},
    {"suggest", MESSAGE_suggest, NULL},
    {"get", MESSAGE_get, NULL},
    {"analyze", MESSAGE_analyze, NULL},
    {"status", MESSAGE_status, NULL},
    {"collections", MESSAGE_overview, NULL},
    {"compact", MESSAGE_compact, NULL},
    {"reshard", MESSAGE_reshard, NULL},
    {"cleanup", MESSAGE_cleanup, NULL},
    {"verify", MESSAGE_verify, NULL},
    {"profile", MESSAGE_profile, NULL},
    {"write", MESSAGE_write, prepare_write},
    {"create", MESSAGE_write, prepare_create},
    {"drop", MESSAGE_write, prepare_drop},
    {"ingest", MESSAGE_write, prepare_ingest},
};

status_t verb_prepare(library_call_t *out, slice_t verb, const question_t *question, store_t *store,
                      arena_t *arena, failure_t *err) {
    spelling_t spelling = {.typed = verb};
    for (size_t i = 0; i < COUNT_OF(VERBS); i++) {
        if (slice_is(verb, VERBS[i].name)) {
            *out = (library_call_t){.request = {.type = VERBS[i].type, .question = *question}};
            return VERBS[i].prepare ? VERBS[i].prepare(out, question, store, arena, err)
                                    : STATUS_OK;
        }
        spelling_consider(&spelling, slice_of(VERBS[i].name));
    }
    return failure_set(err, STATUS_INVALID, "there is no verb \"%.*s\"%s", SLICE_ARGS(verb),
                       spelling_hint(&spelling));
}

value_t verb_conclude(const library_call_t *call, const value_t *answer, arena_t *arena) {
    if (!call->is_ingest) {
        return *answer;
    }
    value_t whole = value_clone(answer, arena);
    value_t report = record_encode(ingested_record(), &call->report, arena);
    for (size_t i = 0; i < report.count; i++) {
        value_add_member(&whole, report.members[i].key, report.members[i].value, arena);
    }
    return whole;
}
