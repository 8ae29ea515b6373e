/* `tutti verify`. With --answers, each sample document gives a query for each of its fields, which
 * is asked twice: as usual, and with all skipping switched off. */
#include "core/index/maintain/verify.h"

#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/json.h"
#include "core/base/limits.h"

enum { QUERIES_PER_DOCUMENT = 6, QUERY_BYTES = 60, MOST_TRIES = 20 };

/* The first value of a field, as far as objects and arrays lead to one. */
static const value_t *first_value(const value_t *value, slice_t name) {
    while (value->kind == VALUE_ARRAY && value->count) {
        value = value->items;
    }
    if (name.size == 0) {
        return value->kind == VALUE_NULL || value->kind == VALUE_ARRAY ? NULL : value;
    }
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        slice_t key = value->members[i].key;
        if (slice_equal(name, key)) {
            return first_value(&value->members[i].value, (slice_t){0});
        }
        if (slice_starts_with(name, key) && name.data[key.size] == '.') {
            return first_value(&value->members[i].value, slice_from(name, key.size + 1));
        }
    }
    return NULL;
}

/* The start of a text, cut at a character boundary. */
static slice_t start_of(slice_t text) {
    size_t size = MINIMUM(text.size, (size_t)QUERY_BYTES);
    while (size < text.size && (text.data[size] & 0xc0) == 0x80) {
        size++;
    }
    return (slice_t){text.data, size};
}

/* Adds to `request` a clause that this value of the document `id` would match. */
static void add_clause(value_t *request, const field_t *field, const value_t *value, slice_t id,
                       arena_t *arena) {
    value_t clause = value_with("field", value_text(field->name), arena);
    if (field->type == FIELD_TEXT && value->kind == VALUE_TEXT) {
        value_add(request, "text", value_text(start_of(value->text)), arena);
        return;
    }
    if (field->type == FIELD_VECTOR) {
        value_add(&clause, "like", value_text(id), arena);
        value_add(request, "vector", clause, arena);
        return;
    }
    bool is_string = field->type == FIELD_KEYWORD && value->kind == VALUE_TEXT;
    bool is_number =
        (field->type == FIELD_INT || field->type == FIELD_FLOAT) && value_is_number(value);
    bool is_date = field->type == FIELD_DATE && value->kind == VALUE_TEXT;
    if (is_string || is_number || is_date || value->kind == VALUE_BOOL) {
        value_add(&clause, "op", value_text(is_number || is_date ? SLICE(">=") : SLICE("=")),
                  arena);
        value_add(&clause, "value", *value, arena);
        value_add(request, "filter", clause, arena);
        value_add(request, "count", value_bool(true), arena);
    }
}

/* `outcome` is the part of the response that must not depend on pruning. */
static status_t ask(call_t *call, value_t request, bool prune, slice_t *outcome, int64_t *version,
                    failure_t *err) {
    arena_t *arena = &call->arena;
    value_t response;
    request = value_clone(&request, arena);
    value_add(&request, "select", value_array(), arena);
    value_add(&request, "timeout_ms", value_int(LIMIT_TIMEOUT_MS), arena);
    value_add(&request, "prune", value_bool(prune), arena);
    TRY(call_ask(call, OPERATION_search, request, &response, err));
    buffer_t text = {0};
    json_append(&text, value_get(&response, "hits"));
    if (value_get(&response, "total")) {
        json_append(&text, value_get(&response, "total"));
    }
    *outcome = arena_copy(arena, buffer_slice(&text));
    *version = value_get(&response, "version")->integer;
    buffer_free(&text);
    return STATUS_OK;
}

/* With a concurrent writer, the two answers may differ in version, and the document may be gone. */
static status_t compare(call_t *call, value_t request, uint64_t *compared, failure_t *err) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        slice_t outcomes[2];
        int64_t versions[2];
        if (ask(call, request, true, &outcomes[0], &versions[0], err) ||
            ask(call, request, false, &outcomes[1], &versions[1], err)) {
            return err->code == STATUS_NOT_FOUND ? STATUS_OK : failure_code(err);
        }
        if (slice_equal(outcomes[0], outcomes[1])) {
            ++*compared;
            return STATUS_OK;
        }
        if (versions[0] == versions[1]) {
            buffer_t text = {0};
            json_append(&text, &request);
            failure_format(err, STATUS_CORRUPT,
                           "collection \"%.*s\" answers %.*s differently without pruning",
                           SLICE_ARGS(call->collection), SLICE_ARGS(buffer_slice(&text)));
            buffer_free(&text);
            return failure_code(err);
        }
    }
    return failure_set(err, STATUS_INCOMPLETE, "the answers change too fast to be compared");
}

/* Each document starts at a different field, so that a wide schema is covered too. Every second
 * document also applies its last filter to the queries that follow. */
static status_t check_document(call_t *call, const schema_t *schema, const value_t *document,
                               slice_t id, size_t number, uint64_t *compared, failure_t *err) {
    value_t filter = {0};
    for (size_t i = 0, asked = 0; i < schema->field_count && asked < QUERIES_PER_DOCUMENT; i++) {
        const field_t *field =
            &schema->fields[(number * (QUERIES_PER_DOCUMENT + 1) + i) % schema->field_count];
        const value_t *value = first_value(document, field->name);
        value_t request = value_object();
        if (value) {
            add_clause(&request, field, value, id, &call->arena);
        }
        if (request.count == 0) {
            continue;
        }
        if (value_get(&request, "filter")) {
            filter = *value_get(&request, "filter");
        } else if (number % 2) {
            value_add(&request, "filter", filter, &call->arena);
        }
        TRY(compare(call, request, compared, err));
        asked++;
    }
    return STATUS_OK;
}

static status_t check_answers(call_t *call, const sampled_ids_t *samples, uint64_t *compared,
                              failure_t *err) {
    arena_t *arena = &call->arena;
    value_t ids = value_array();
    for (size_t i = 0; i < samples->ids_count; i++) {
        value_append(&ids, value_text(samples->ids[i]), arena);
    }
    value_t request = value_with("ids", ids, arena);
    call->collection = samples->collection;
    value_t answer;
    TRY(call_ask(call, OPERATION_status, (value_t){0}, &answer, err));
    value_t given = value_clone(value_get(&answer, "schema"), arena);
    schema_t schema;
    TRY(schema_parse(&schema, &given, arena, err));
    value_add(&request, "vectors", value_bool(schema_keeps_originals(&schema)), arena);
    TRY(call_ask(call, OPERATION_get, request, &answer, err));
    value_t documents = value_clone(value_get(&answer, "documents"), arena);
    for (size_t i = 0; i < documents.count; i++) {
        TRY(check_document(call, &schema, &documents.items[i], samples->ids[i], i, compared, err));
    }
    return STATUS_OK;
}

/* `compared` is NULL without --answers. */
static void print_report(call_t *call, const verified_t *report, const uint64_t *compared) {
    if (call->json) {
        value_t value = verified_encode(report, &call->arena);
        value.count -= slice_is(value.members[value.count - 1].key, "samples");
        if (compared) {
            value_add(&value, "answers", value_count(*compared), &call->arena);
        }
        print_json(stdout, &value);
        return;
    }
    for (size_t i = 0; i < report->damaged_count; i++) {
        print_line(stdout, report->damaged[i].message);
    }
    printf("version %" PRIu64 ": %" PRIu64 " documents in %" PRIu64 " files (%.1f MB), %zu damaged",
           report->version, report->documents, report->files, (double)report->bytes / 1e6,
           report->damaged_count);
    if (report->stale) {
        printf("; %" PRIu64 " documents were indexed with another analysis, and wait to be rebuilt",
               report->stale);
    }
    if (compared) {
        printf("; %" PRIu64 " answers agree with brute force", *compared);
    }
    putchar('\n');
}

static status_t run(call_t *call, failure_t *err) {
    TRY(call_expect(call, 0, 0, NULL, err));
    if (arguments_has(&call->arguments, FLAG_COLLECTION)) {
        TRY(collection_check_name(call->collection, err));
    } else {
        call->collection = (slice_t){0};
    }
    value_t answer = {0};
    failure_t damage;
    value_t request = value_with(
        "all_words", value_bool(arguments_has(&call->arguments, FLAG_ALL_WORDS)), &call->arena);
    bool failed = call_ask(call, call->collection.size ? OPERATION_verify : OPERATION_verify_all,
                           request, &answer, &damage);
    verified_t report = {0};
    answer = value_clone(&answer, &call->arena);
    if (answer.kind != VALUE_NULL) {
        TRY(verified_decode(&report, &answer, &call->arena, err));
    }
    if (failed) {
        if (report.damaged_count) {
            print_report(call, &report, NULL);
        }
        *err = damage;
        return failure_code(err);
    }
    bool answers = arguments_has(&call->arguments, FLAG_ANSWERS);
    uint64_t compared = 0;
    for (size_t i = 0; answers && i < report.samples_count; i++) {
        TRY(check_answers(call, &report.samples[i], &compared, err));
    }
    print_report(call, &report, answers ? &compared : NULL);
    return STATUS_OK;
}

const command_t verify_command = {"verify", "check every checksum and offset",
                                  "DB [--all-words] [--answers]", WITH(ALL_WORDS) | WITH(ANSWERS),
                                  run};
