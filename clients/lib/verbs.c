#include "clients/lib/verbs.h"

#include "core/base/spelling.h"
#include "core/index/ingest/ingest.h"
#include "core/index/replicate/copy.h"

/* Every verb but this one and COPY_VERB is a row of proto/operations.h. */
#define INGEST_VERB "ingest"

#define FIELDS_library_ingest(ONE, MANY)                                              \
    FIELDS_ingest_options(ONE, MANY) ONE(texts, files, "The paths of the documents.") \
    ONE(value, vectors, "For each vector field, the path of its vectors.", .kind = VALUE_OBJECT)
REQUEST(library_ingest)

/* "-" would be the host's standard input. */
static status_t add_file(ingest_job_t *job, const value_t *path, slice_t field, arena_t *arena,
                         failure_t *err) {
    if (path->kind != VALUE_TEXT || slice_is(path->text, "-") ||
        memchr(path->text.data, 0, path->text.size)) {
        return failure_set(err, STATUS_INVALID, "an ingest reads files, each named by its path");
    }
    arena_push(arena, job->files, job->file_count,
               (ingest_file_t){origin_of(arena_copy(arena, path->text).data), field});
    return STATUS_OK;
}

static status_t prepare_ingest(library_call_t *call, const question_t *question, store_t *store,
                               progress_t *progress, arena_t *arena, failure_t *err) {
    library_ingest_t request;
    ingest_job_t job = {.collection = question->collection, .progress = progress};
    TRY(library_ingest_parse(&request, &question->body, "the request", err));
    TRY(request_parse_part(ingest_options_record(), &job.options, &question->body, "the request",
                           err));
    value_t files = request.files;
    const value_t *vectors = &request.vectors;
    if (files.count == 0) {
        return failure_set(err, STATUS_INVALID, "an ingest needs \"files\"");
    }
    for (size_t i = 0; i < files.count; i++) {
        TRY(add_file(&job, &files.items[i], (slice_t){0}, arena, err));
    }
    for (size_t i = 0; i < vectors->count; i++) {
        TRY(add_file(&job, &vectors->members[i].value, vectors->members[i].key, arena, err));
    }
    *call = (library_call_t){.request.type = MESSAGE_write};
    return ingest_prepare(&call->request.write, &call->report, store, &job, arena, err);
}

#define FIELDS_library_copy(ONE, MANY)                                  \
    ONE(text, to, "The path or the URL of the copy.", .required = true) \
    ONE(text, collection, "The one to copy; by default, all.")          \
    AT_VERSION(ONE)
REQUEST(library_copy)

status_t verb_copy(value_t *out, const value_t *body, store_t *store, arena_t *arena,
                   failure_t *err) {
    library_copy_t request;
    TRY(library_copy_parse(&request, body, "the request", err));
    TRY(request.collection.data ? collection_check_name(request.collection, err) : STATUS_OK);
    if (memchr(request.to.data, 0, request.to.size)) {
        return failure_set(err, STATUS_INVALID, "\"to\" has a NUL in it");
    }
    store_t *target;
    TRY(store_open(&target, arena_copy(arena, request.to).data, true, err));
    copied_t copied;
    copy_options_t options = {.collection = request.collection, .version = request.at_version};
    status_t status = copy_database(store, target, options, &copied, arena, err);
    store_destroy(&target);
    TRY(status);
    *out = record_encode(copied_record(), &copied, arena);
    return STATUS_OK;
}

status_t verb_prepare(library_call_t *out, slice_t verb, const question_t *question, store_t *store,
                      progress_t *progress, arena_t *arena, failure_t *err) {
    if (slice_is(verb, INGEST_VERB)) {
        return prepare_ingest(out, question, store, progress, arena, err);
    }
    spelling_t spelling = {.typed = verb};
    spelling_consider(&spelling, SLICE(INGEST_VERB));
    spelling_consider(&spelling, SLICE(COPY_VERB));
    for (const operation_t *operation = API; operation < API + OPERATION_COUNT; operation++) {
        if (operation->verb && slice_is(verb, operation->verb)) {
            *out =
                (library_call_t){.call = {operation, question->collection, .body = question->body}};
            return api_call_message(&out->request, &out->call, arena, err);
        }
        if (operation->verb) {
            spelling_consider(&spelling, slice_of(operation->verb));
        }
    }
    return failure_set(err, STATUS_INVALID, "there is no verb \"%.*s\"%s", SLICE_ARGS(verb),
                       spelling_hint(&spelling));
}

status_t verb_conclude(value_t *out, const library_call_t *call, const answer_t *answer,
                       arena_t *arena, failure_t *err) {
    if (call->call.operation) {
        return api_call_response(out, &call->call, answer, arena, err);
    }
    TRY(answer_check(answer, err));
    *out = ingest_outcome_of(&answer->body, &call->report, arena);
    return STATUS_OK;
}
