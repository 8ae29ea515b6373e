/* Shows the words, and the other terms, that an analyzer makes of a text. */
#include "actors/coordinator/rpc/rpc.h"
#include "core/text/analyzer.h"
#include "proto/api/search.h"

static status_t analyzer_of(const schema_t *schema, slice_t name, slice_t *analyzer,
                            failure_t *err) {
    if (!name.data) {
        *analyzer = field_default(name, FIELD_TEXT).analyzer;
        for (size_t i = schema->field_count; i-- > 0;) {
            if (schema->fields[i].type == FIELD_TEXT && !schema->fields[i].vacant) {
                *analyzer = schema->fields[i].analyzer;
            }
        }
        return STATUS_OK;
    }
    const field_t *field;
    TRY(schema_require(schema, name, &field, err));
    if (field->type != FIELD_TEXT) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" is of type %s, and only text is analysed",
                           SLICE_ARGS(name), field_type_name(field->type));
    }
    *analyzer = field->analyzer;
    return STATUS_OK;
}

static value_t encode_token(const token_t *token, arena_t *arena) {
    static const char *const kinds[] = {
        [TOKEN_PIECE] = "piece", [TOKEN_PART] = "part", [TOKEN_JOINED] = "joined"};
    if (token->kind == TOKEN_WORD) {
        return analyzed_word_encode(&(analyzed_word_t){token->word, token->start, token->end},
                                    arena);
    }
    analyzed_term_t term = {token->word, slice_of(kinds[token->kind]), token->start, token->end};
    return analyzed_term_encode(&term, arena);
}

/* Packs an array of the text's words, or else of its other tokens, and sets `count`. */
static status_t pack_tokens(job_t *job, analyzer_t *analyzer, slice_t text, bool words,
                            uint32_t *count, failure_t *err) {
    size_t start = pack_begin_array(&job->packed);
    *count = 0;
    analyzer_start(analyzer, text);
    for (token_t token; (words ? analyzer_next : analyzer_next_term)(analyzer, &token);) {
        if (words || token.kind != TOKEN_WORD) {
            value_t encoded = encode_token(&token, &job->lists);
            pack_append(&job->packed, &encoded);
            arena_reset(&job->lists);
            ++*count;
            TRY(job_check_response(job, job->packed.size, 0, err));
        }
    }
    pack_end_array(&job->packed, start, *count);
    return STATUS_OK;
}

static status_t respond(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox;
    analyze_request_t request;
    TRY(analyze_request_parse(&request, &job->request.question.body, "the request", err));
    if (!request.analyzer.data) {
        TRY(analyzer_of(&job->collection->schema, request.field, &request.analyzer, err));
    }
    analyzer_t *analyzer;
    TRY(analyzer_new(&analyzer, request.analyzer, err));
    uint32_t count;
    status_t status = pack_tokens(job, analyzer, request.text, true, &count, err);
    size_t words_end = job->packed.size;
    status = status ? status : pack_tokens(job, analyzer, request.text, false, &count, err);
    analyzer_destroy(&analyzer);
    TRY(status);
    slice_t packed = buffer_slice(&job->packed);
    analyze_results_t results = {.analyzer = request.analyzer,
                                 .tokens = value_packed((slice_t){packed.data, words_end})};
    if (count) {
        results.terms = value_packed(slice_from(packed, words_end));
    }
    job->answer = analyze_results_encode(&results, &job->arena);
    return STATUS_OK;
}

const pipeline_t analyze_pipeline = PIPELINE(0, job_pin_newest, job_find_collection, respond);
