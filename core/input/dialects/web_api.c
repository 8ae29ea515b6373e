/* Rows inside a wrapper, such as {"data": […], "total": 2}, and pages of those one after another.
 *
 * A document may hold an array of objects too, so the rest of the object decides: a wrapper has no
 * id, and little but the members of an envelope. Where the signs are mixed, the user must say. */
#include "core/base/buffer.h"
#include "core/input/dialects/envelope.h"
#include "core/input/dialects/grid.h"
#include "core/input/dialects/shapes.h"

enum { DEEPEST_WRAPPER = 4, NAMED_PLACES = 4 };

/* Somewhere that rows may be. */
typedef struct {
    slice_t path;
    const value_t *first_row; /* NULL if there is none */
    bool has_usual_name;
    bool is_unclear; /* its objects may be no rows at all */
} place_t;

typedef struct {
    const json_sample_t *sample;
    arena_t *arena;
    bool enters_envelope; /* it looks for rows inside the envelope's objects too */
    place_t *places;
    size_t place_count;
    place_t empty;                  /* an empty array with a usual name, if there is one */
    size_t members[ENVELOPE_KINDS]; /* beside the places, and beside the objects around them */
} page_survey_t;

static bool survey_object(page_survey_t *survey, const value_t *object, slice_t path, int depth);

/* Returns whether the member is a place, or leads to one. */
static bool survey_member(page_survey_t *survey, const member_t *member, slice_t outer, int depth) {
    const value_t *value = &member->value;
    if (value->kind != VALUE_ARRAY && value->kind != VALUE_OBJECT) {
        return false;
    }
    place_t place = {.path = shape_path(outer, member->key, survey->arena),
                     .has_usual_name = envelope_holds_rows(member->key),
                     .is_unclear = envelope_of(member) != ENVELOPE_NONE};
    if (value->kind == VALUE_ARRAY && !value->count && place.has_usual_name) {
        survey->empty = place;
        return true;
    }
    grid_kind_t grid = survey->sample->is_alone ? grid_of(value, survey->sample) : GRID_NONE;
    if (value->kind == VALUE_ARRAY) {
        bool has_objects =
            value->count && value->items[0].kind == VALUE_OBJECT && !shape_is_tagged(value->items);
        place.first_row = has_objects ? value->items : NULL;
    } else if (grid == GRID_ROWS || (grid == GRID_UNCLEAR && survey->sample->first.count == 1)) {
        place.path = shape_path(place.path, SLICE("*"), survey->arena);
        place.first_row = &value->members[0].value;
        place.is_unclear |= grid == GRID_UNCLEAR;
    } else {
        return depth < DEEPEST_WRAPPER && survey_object(survey, value, place.path, depth + 1);
    }
    if (place.first_row) {
        arena_push(survey->arena, survey->places, survey->place_count, place);
    }
    return place.first_row != NULL;
}

/* An array of objects is a rival to the rows even under a name such as "links", unless it is that.
 */
static bool may_hold_rows(const page_survey_t *survey, const member_t *member, envelope_t kind) {
    const value_t *value = &member->value;
    if (!kind || value->kind != VALUE_ARRAY) {
        return member->key.size && (!kind || survey->enters_envelope);
    }
    return value->count && !value_get(value->items, "href") && !value_get(value->items, "url");
}

static bool survey_object(page_survey_t *survey, const value_t *object, slice_t path, int depth) {
    size_t members[ENVELOPE_KINDS] = {0};
    bool leads_to_rows = false;
    for (size_t i = 0; i < object->count; i++) {
        const member_t *member = &object->members[i];
        envelope_t kind = envelope_of(member);
        if (may_hold_rows(survey, member, kind) && survey_member(survey, member, path, depth)) {
            leads_to_rows = true;
        } else {
            members[kind]++;
        }
    }
    for (size_t kind = 0; leads_to_rows && kind < ENVELOPE_KINDS; kind++) {
        survey->members[kind] += members[kind];
    }
    return leads_to_rows;
}

static page_survey_t survey_of(const json_sample_t *sample, arena_t *arena) {
    page_survey_t survey = {.sample = sample, .arena = arena};
    if (!survey_object(&survey, &sample->first, (slice_t){0}, 1)) {
        survey.enters_envelope = true;
        survey_object(&survey, &sample->first, (slice_t){0}, 1);
    }
    if (!survey.place_count && survey.empty.path.size) {
        arena_push(arena, survey.places, survey.place_count, survey.empty);
    }
    return survey;
}

typedef enum { ARE_DOCUMENTS, ARE_UNCLEAR, ARE_WRAPPERS } judgement_t;

/* One object among many is a document until shown otherwise, as JSON Lines promises. */
static judgement_t judge_one_of_many(const page_survey_t *survey, bool is_usual, bool have_ids) {
    bool is_bare = !survey->members[ENVELOPE_NONE];
    size_t general = survey->members[ENVELOPE_GENERAL];
    size_t positions = survey->members[ENVELOPE_POSITION];
    size_t counts = survey->members[ENVELOPE_COUNT] + positions;
    if (survey->members[ENVELOPE_CURSOR]) {
        return is_bare || is_usual ? ARE_WRAPPERS : have_ids ? ARE_UNCLEAR : ARE_DOCUMENTS;
    }
    if (!is_bare) {
        return ((is_usual && have_ids) || positions) && counts > 1 ? ARE_UNCLEAR : ARE_DOCUMENTS;
    }
    if (counts > 1 || (is_usual && have_ids && (counts || !general))) {
        return ARE_WRAPPERS;
    }
    return (is_usual && (have_ids || !general)) || (counts && have_ids) ? ARE_UNCLEAR
                                                                        : ARE_DOCUMENTS;
}

static judgement_t judge(const page_survey_t *survey, const place_t *place) {
    const json_sample_t *sample = survey->sample;
    bool have_ids = place->first_row && sample_has_id(sample, place->first_row);
    bool has_cursor = survey->members[ENVELOPE_CURSOR];
    slice_t path = place->path;
    path.size -= path.data[path.size - 1] == '*' ? MINIMUM(path.size, 2U) : 0;
    if (sample_knows(sample, path)) {
        return ARE_DOCUMENTS;
    }
    if (sample_has_id(sample, &sample->first)) {
        return sample->is_alone && has_cursor && have_ids ? ARE_UNCLEAR : ARE_DOCUMENTS;
    }
    if (sample->id_is_named && have_ids) {
        return ARE_WRAPPERS;
    }
    bool is_bare = !survey->members[ENVELOPE_NONE];
    bool is_line = sample->is_lines && !have_ids && !(place->has_usual_name && is_bare);
    if (!sample->is_alone || is_line) {
        return judge_one_of_many(survey, place->has_usual_name, have_ids);
    }
    if (is_bare || (has_cursor && place->has_usual_name)) {
        return place->is_unclear ? ARE_UNCLEAR : ARE_WRAPPERS;
    }
    return place->first_row ? ARE_UNCLEAR : ARE_DOCUMENTS;
}

static status_t refuse_unclear(const page_survey_t *survey, failure_t *err) {
    buffer_t options = {0};
    for (size_t i = 0; i < MINIMUM(survey->place_count, NAMED_PLACES); i++) {
        slice_t path = survey->places[i].path;
        const char *quote =
            memchr(path.data, '*', path.size) || memchr(path.data, ' ', path.size) ? "'" : "";
        buffer_printf(&options, "%s--rows %s%.*s%s", i ? " or " : "", quote, SLICE_ARGS(path),
                      quote);
    }
    failure_format(err, STATUS_INVALID,
                   "its rows could be found in more than one way: give %s for the objects in "
                   "there, or --rows . %s",
                   options.data,
                   survey->sample->is_alone ? "for the whole as one document"
                                            : "for the file's objects themselves");
    buffer_free(&options);
    return failure_code(err);
}

/* The rows may be wrappers again: GraphQL's edges, or the answers to several searches. */
static slice_t descend(const page_survey_t *outer, const place_t *place) {
    json_sample_t inner = *outer->sample;
    inner.first = place->first_row ? *place->first_row : value_object();
    inner.is_alone = false;
    if (shape_get(&inner.first, "node", VALUE_OBJECT) &&
        shape_has_no_keys_but(&inner.first, "node cursor __typename")) {
        return shape_path(place->path, SLICE("node"), outer->arena);
    }
    page_survey_t survey = survey_of(&inner, outer->arena);
    bool are_pages = survey.place_count == 1 && survey.members[ENVELOPE_CURSOR] &&
                     place->path.data[place->path.size - 1] != '*' &&
                     judge(&survey, survey.places) == ARE_WRAPPERS;
    return are_pages ? shape_path(place->path, survey.places[0].path, outer->arena) : place->path;
}

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    if (sample->first.kind != VALUE_OBJECT) {
        return STATUS_OK;
    }
    page_survey_t survey = survey_of(sample, arena);
    judgement_t verdict = ARE_DOCUMENTS;
    for (size_t i = 0; i < survey.place_count; i++) {
        judgement_t own = judge(&survey, &survey.places[i]);
        verdict = MAXIMUM(verdict, own);
    }
    if (verdict == ARE_UNCLEAR || (verdict == ARE_WRAPPERS && survey.place_count > 1)) {
        return refuse_unclear(&survey, err);
    }
    const place_t *place = survey.places;
    if (verdict == ARE_WRAPPERS) {
        *layout = (json_layout_t){.kind = LAYOUT_OBJECTS, .path = descend(&survey, place)};
    } else if (sample->is_alone && place && place->has_usual_name && place->first_row) {
        layout->note = arena_printf(
            arena, "it was read as one document; if its rows are in \"%.*s\", give --rows %.*s",
            SLICE_ARGS(place->path), SLICE_ARGS(place->path));
    }
    return STATUS_OK;
}

const json_dialect_t WEB_API_DIALECT = {.find_rows = find_rows};
