/* `tutti ingest`. */
#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/limits.h"

#define EMBED_FLAGS (WITH(CHUNK_TOKENS) | WITH(DOCUMENT_PREFIX) | WITH(QUERY_PREFIX))

static status_t list_files(call_t *call, ingest_job_t *job, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    value_t vectors = arguments_list(arguments, FLAG_VECTORS, &call->arena);
    for (size_t i = 0; i < vectors.count; i++) {
        const char *argument = vectors.items[i].text.data;
        const char *equals = strchr(argument, '=');
        if (!equals || equals == argument) {
            return failure_set(err, STATUS_INVALID,
                               "--vectors needs a field's name too, as in --vectors embedding=%s",
                               argument);
        }
        slice_t field = {argument, (size_t)(equals - argument)};
        TRY(call_require_utf8(value_text(field), err));
        arena_push(&call->arena, job->files, job->file_count,
                   (ingest_file_t){origin_of(equals + 1), field});
    }
    for (size_t i = 0; i < arguments->operand_count; i++) {
        arena_push(&call->arena, job->files, job->file_count,
                   (ingest_file_t){.origin = origin_of(arguments->operands[i])});
    }
    return STATUS_OK;
}

static slice_t flag_text(const arguments_t *arguments, flag_id_t flag) {
    return slice_of(arguments_has(arguments, flag) ? arguments_text(arguments, flag) : "");
}

/* --suggest and --popularity are short for a block of the schema. */
static status_t add_suggestions(call_t *call, value_t *schema, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    if (!arguments_has(arguments, FLAG_SUGGEST)) {
        return arguments_has(arguments, FLAG_POPULARITY)
                   ? failure_set(err, STATUS_INVALID, "--popularity needs --suggest")
                   : STATUS_OK;
    }
    if (value_get(schema, "suggest")) {
        return failure_set(err, STATUS_INVALID,
                           "the schema has a \"suggest\" block, so leave out --suggest");
    }
    value_t block = value_object();
    arguments_copy(arguments, FLAG_SUGGEST, &block, "field", &call->arena);
    arguments_copy(arguments, FLAG_POPULARITY, &block, "popularity", &call->arena);
    *schema = schema->kind == VALUE_NULL ? value_object() : *schema;
    if (schema->kind == VALUE_OBJECT) {
        value_add(schema, "suggest", block, &call->arena);
    }
    return call_require_utf8(block, err);
}

/* An object's member `key`, added as {} if it is missing. NULL if either is not an object. */
static value_t *object_in(value_t *object, slice_t key, arena_t *arena) {
    if (object && object->kind == VALUE_OBJECT && !value_member(object, key)) {
        value_add_member(object, key, value_object(), arena);
    }
    value_t *member = (value_t *)value_member(object, key);
    return member && member->kind == VALUE_OBJECT ? member : NULL;
}

/* --embed and its companions are short for keys of a field in the schema. */
static status_t add_embedding(call_t *call, const char *argument, value_t *schema, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    arena_t *arena = &call->arena;
    const char *equals = strchr(argument, '=');
    if (!equals || equals == argument || !equals[1]) {
        return failure_set(err, STATUS_INVALID,
                           "--embed needs a name for the vector and the field to make it of, as in "
                           "--embed meaning=title,body");
    }
    *schema = schema->kind == VALUE_NULL ? value_object() : *schema;
    value_t *field = object_in(object_in(schema, SLICE("fields"), arena),
                               (slice_t){argument, (size_t)(equals - argument)}, arena);
    if (!field || value_get(field, "embed")) {
        return failure_set(err, STATUS_INVALID, "the schema leaves no room for --embed %s",
                           argument);
    }
    value_t sources = value_array();
    for (const char *at = equals; *at; at += 1 + strcspn(at + 1, ",")) {
        value_append(&sources, value_text(slice_trim((slice_t){at + 1, strcspn(at + 1, ",")})),
                     arena);
    }
    value_t embed = value_with("source", sources, arena);
    arguments_copy(arguments, FLAG_DOCUMENT_PREFIX, &embed, "document_prefix", arena);
    arguments_copy(arguments, FLAG_QUERY_PREFIX, &embed, "query_prefix", arena);
    uint32_t tokens = 0;
    TRY(arguments_number(arguments, FLAG_CHUNK_TOKENS, 1, LIMIT_CHUNK_TOKENS, &tokens, err));
    if (tokens) {
        value_add(&embed, "chunk_tokens", value_int(tokens), arena);
    }
    value_add(field, "embed", embed, arena);
    if (!value_get(field, "model")) {
        arguments_copy(arguments, FLAG_EMBED_MODEL, field, "model", arena);
    }
    return call_require_utf8(value_text(slice_of(argument)), err) || call_require_utf8(*field, err)
               ? failure_code(err)
               : STATUS_OK;
}

/* The options whose values are named choices are checked as those of a request are. */
static status_t read_choices(call_t *call, ingest_options_t *options, failure_t *err) {
    value_t given = value_object();
    arguments_copy(&call->arguments, FLAG_DATE_ORDER, &given, "date_order", &call->arena);
    arguments_copy(&call->arguments, FLAG_DECIMAL, &given, "decimal", &call->arena);
    load_query_t query;
    TRY(load_query_parse(&query, &given, "the ingest", err));
    options->date_order = query.date_order;
    options->decimal = query.decimal;
    return STATUS_OK;
}

static status_t read_options(call_t *call, ingest_options_t *options, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    *options = (ingest_options_t){.id = flag_text(arguments, FLAG_ID),
                                  .rows = flag_text(arguments, FLAG_ROWS),
                                  .encoding = flag_text(arguments, FLAG_ENCODING),
                                  .short_rows = arguments_has(arguments, FLAG_SHORT_ROWS),
                                  .keep_last = arguments_has(arguments, FLAG_KEEP_LAST),
                                  .replace = arguments_has(arguments, FLAG_REPLACE)};
    TRY(read_choices(call, options, err));
    TRY(arguments_number(arguments, FLAG_SHARDS, 1, LIMIT_SHARDS, &options->shards, err));
    TRY(arguments_version(arguments, FLAG_IF_VERSION, &options->if_collection_version, err));
    const char *schema_path = arguments_text(arguments, FLAG_SCHEMA);
    TRY(schema_path ? call_read_json(call, schema_path, &options->schema, err) : STATUS_OK);
    value_t embeds = arguments_list(arguments, FLAG_EMBED, &call->arena);
    for (size_t i = 0; i < embeds.count; i++) {
        TRY(add_embedding(call, embeds.items[i].text.data, &options->schema, err));
    }
    if (arguments->given & EMBED_FLAGS && !arguments_has(arguments, FLAG_EMBED)) {
        return failure_set(err, STATUS_INVALID,
                           "a prefix needs --embed, and so does --chunk-tokens");
    }
    return add_suggestions(call, &options->schema, err);
}

static void print_ingest_report(const ingested_t *report) {
    for (size_t i = 0; i < report->read_count; i++) {
        fputs("read ", stderr);
        print_line(stderr, report->read[i]);
    }
    for (size_t i = 0; i < report->inferred_count; i++) {
        if (report->inferred[i].widened) {
            continue; /* the outcome says so, and why */
        }
        fputs("inferred ", stderr);
        print_text(stderr, report->inferred[i].field, SIZE_MAX);
        fputs(": ", stderr);
        print_line(stderr, report->inferred[i].type);
    }
    if (report->title.size) {
        fputs("inferred the title, which names a document: ", stderr);
        print_line(stderr, report->title);
    }
    for (size_t i = 0; i < report->notes_count; i++) {
        fputs("note: ", stderr);
        print_line(stderr, report->notes[i]);
    }
}

static status_t run(call_t *call, failure_t *err) {
    progress_bar_t bar = progress_bar_start();
    ingest_job_t job = {.collection = call->collection, .progress = &bar.progress};
    TRY(call_expect(call, 1, SIZE_MAX, "the files to read, or - for standard input,", err));
    TRY(read_options(call, &job.options, err));
    TRY(list_files(call, &job, err));
    TRY(call_connect(call, true, err));
    value_t outcome;
    status_t status =
        call->backend->methods->ingest(call->backend, &job, &outcome, &call->arena, err);
    progress_bar_clear(&bar);
    TRY(status);
    ingested_t report;
    TRY(ingested_decode(&report, &outcome, &call->arena, err));
    print_ingest_report(&report);
    return call_report(call, &outcome, err);
}

const command_t ingest_command = {
    "ingest",
    "add or replace documents, from JSON Lines, JSON, CSV or TSV; all or nothing",
    "DB FILE... [OPTIONS]",
    WITH(SCHEMA) | WITH(ID) | WITH(ROWS) | WITH(VECTORS) | WITH(SHARDS) | WITH(KEEP_LAST) |
        WITH(REPLACE) | WITH(IF_VERSION) | WITH(ENCODING) | WITH(DATE_ORDER) | WITH(DECIMAL) |
        WITH(SHORT_ROWS) | WITH(SUGGEST) | WITH(POPULARITY) | WITH(EMBED) | EMBED_FLAGS |
        SIDECAR_FLAGS,
    run,
};
