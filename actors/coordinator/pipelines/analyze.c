/* Shows the words that an analyzer makes of a text. */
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

static status_t respond(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox;
    analyze_request_t request;
    TRY(analyze_request_parse(&request, &job->request.question.body, "the request", err));
    if (!request.analyzer.data) {
        TRY(analyzer_of(&job->collection->schema, request.field, &request.analyzer, err));
    }
    analyzer_t *analyzer;
    TRY(analyzer_new(&analyzer, request.analyzer, err));
    analyzer_start(analyzer, request.text);
    size_t start = pack_begin_array(&job->packed);
    uint32_t count = 0;
    status_t status = STATUS_OK;
    for (token_t token; !status && analyzer_next(analyzer, &token); count++) {
        value_t word = analyzed_word_encode(&(analyzed_word_t){token.word, token.start, token.end},
                                            &job->lists);
        pack_append(&job->packed, &word);
        arena_reset(&job->lists);
        status = job_check_response(job, job->packed.size, 0, err);
    }
    pack_end_array(&job->packed, start, count);
    analyzer_destroy(&analyzer);
    TRY(status);
    analyze_results_t results = {request.analyzer, value_packed(buffer_slice(&job->packed))};
    job->answer = analyze_results_encode(&results, &job->arena);
    return STATUS_OK;
}

const pipeline_t analyze_pipeline = PIPELINE(0, job_pin_newest, job_find_collection, respond);
