/* {"text", "field" or "analyzer"} gives {"analyzer", "tokens": [{"word", "start", "end"}]}, with
 * places in bytes. With neither key it is the first text field's analyzer. */
#include "actors/coordinator/rpc/rpc.h"
#include "core/base/options.h"
#include "core/text/analyzer.h"

static status_t analyzer_of(const schema_t *schema, slice_t name, slice_t *analyzer,
                            failure_t *err) {
    if (!name.data) {
        *analyzer = field_default(name, FIELD_TEXT).analyzer;
        for (size_t i = schema->field_count; i-- > 0;) {
            if (schema->fields[i].type == FIELD_TEXT) {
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
    arena_t *arena = &job->arena;
    options_t options = options_of(&job->request.question.body, "the request");
    slice_t text = options_text(&options, "text");
    slice_t field = options_text(&options, "field");
    slice_t name = options_text(&options, "analyzer");
    TRY(options_finish(&options, err));
    if (!name.data) {
        TRY(analyzer_of(&job->collection->schema, field, &name, err));
    }
    analyzer_t *analyzer;
    TRY(analyzer_new(&analyzer, name, err));
    analyzer_start(analyzer, text);
    size_t start = pack_begin_array(&job->packed);
    uint32_t count = 0;
    status_t status = STATUS_OK;
    for (token_t token; !status && analyzer_next(analyzer, &token); count++) {
        member_t members[] = {{SLICE("word"), value_text(token.word)},
                              {SLICE("start"), value_int(token.start)},
                              {SLICE("end"), value_int(token.end)}};
        pack_append(
            &job->packed,
            &(value_t){.kind = VALUE_OBJECT, .members = members, .count = COUNT_OF(members)});
        status = job_check_response(job, job->packed.size, 0, err);
    }
    pack_end_array(&job->packed, start, count);
    analyzer_destroy(&analyzer);
    TRY(status);
    job->answer = value_object();
    value_add(&job->answer, "analyzer", value_text(name), arena);
    value_add(&job->answer, "tokens", value_packed(buffer_slice(&job->packed)), arena);
    return STATUS_OK;
}

const pipeline_t analyze_pipeline = {0, {job_pin_newest, job_find_collection, respond}};
