/* MongoDB's Extended JSON, relaxed or canonical, and its first version too. A value that JSON lacks
 * is an object with a tag, such as {"$oid": "…"}. An object with any other tag stays as it is. */
#include "core/base/date.h"
#include "core/base/number.h"
#include "core/input/dialects/shapes.h"

/* Each of these reads what a tag holds. False if that is not what the tag promises. */
typedef bool tag_reader_fn(const value_t *content, value_t *out, arena_t *arena);

static bool read_text(const value_t *content, value_t *out, arena_t *arena) {
    (void)arena;
    *out = *content;
    return content->kind == VALUE_TEXT;
}

static bool read_nothing(const value_t *content, value_t *out, arena_t *arena) {
    (void)content;
    (void)arena;
    *out = (value_t){0};
    return true;
}

static bool read_int(const value_t *content, value_t *out, arena_t *arena) {
    (void)arena;
    *out = content->kind == VALUE_INT ? *content : value_int(0);
    return content->kind == VALUE_INT ||
           (content->kind == VALUE_TEXT && number_parse_int(content->text, &out->integer));
}

static bool read_float(const value_t *content, value_t *out, arena_t *arena) {
    if (content->kind != VALUE_TEXT) {
        return false;
    }
    *out = value_float(0);
    return name_is_among(content->text, "NaN Infinity -Infinity")
               ? read_nothing(content, out, arena)
               : number_parse_float(content->text, &out->real);
}

/* A decimal has 34 digits, and a whole one may need more of them than a float has. */
static bool read_decimal(const value_t *content, value_t *out, arena_t *arena) {
    return read_int(content, out, arena) || read_float(content, out, arena);
}

static bool print_date(int64_t time_ms, value_t *out, arena_t *arena) {
    int64_t day_ms = DAY_US / 1000;
    if (time_ms < civil_to_day((civil_t){0, 1, 1}) * day_ms ||
        time_ms >= civil_to_day((civil_t){10000, 1, 1}) * day_ms) {
        return false;
    }
    buffer_t text = {0};
    date_append(&text, time_ms * 1000);
    *out = value_text(arena_copy(arena, buffer_slice(&text)));
    buffer_free(&text);
    return true;
}

/* ISO 8601, or milliseconds since 1970. */
static bool read_date(const value_t *content, value_t *out, arena_t *arena) {
    const value_t *tagged = value_get(content, "$numberLong");
    return read_text(content, out, arena) || (read_int(tagged ? tagged : content, out, arena) &&
                                              print_date(out->integer, out, arena));
}

static bool read_timestamp(const value_t *content, value_t *out, arena_t *arena) {
    const value_t *seconds = shape_get(content, "t", VALUE_INT);
    return seconds && seconds->integer >= 0 && seconds->integer <= UINT32_MAX &&
           print_date(seconds->integer * 1000, out, arena);
}

static bool read_binary(const value_t *content, value_t *out, arena_t *arena) {
    const value_t *base64 = value_get(content, "base64");
    return read_text(base64 ? base64 : content, out, arena);
}

static bool read_pattern(const value_t *content, value_t *out, arena_t *arena) {
    const value_t *pattern = value_get(content, "pattern");
    return read_text(pattern ? pattern : content, out, arena);
}

typedef struct {
    const char *tag;
    tag_reader_fn *read;
    const char *companion; /* a second key that the object may have */
} tag_t;

static const tag_t TAGS[] = {
    {"$oid", read_text, NULL},
    {"$date", read_date, NULL},
    {"$numberInt", read_int, NULL},
    {"$numberLong", read_int, NULL},
    {"$numberDouble", read_float, NULL},
    {"$numberDecimal", read_decimal, NULL},
    {"$timestamp", read_timestamp, NULL},
    {"$binary", read_binary, "$type"},
    {"$uuid", read_text, NULL},
    {"$regularExpression", read_pattern, NULL},
    {"$regex", read_pattern, "$options"},
    {"$symbol", read_text, NULL},
    {"$code", read_text, NULL},
    {"$undefined", read_nothing, NULL},
    {"$minKey", read_nothing, NULL},
    {"$maxKey", read_nothing, NULL},
};

static const tag_t *tag_of(const value_t *object) {
    for (size_t i = 0; shape_is_tagged(object) && i < COUNT_OF(TAGS); i++) {
        const char *companion = TAGS[i].companion;
        if (value_get(object, TAGS[i].tag) &&
            object->count == (companion && value_get(object, companion) ? 2 : 1)) {
            return &TAGS[i];
        }
    }
    return NULL;
}

static size_t child_count(const value_t *value) {
    return value->kind == VALUE_OBJECT || value->kind == VALUE_ARRAY ? value->count : 0;
}

static value_t *child_of(const value_t *value, size_t number) {
    return value->kind == VALUE_OBJECT ? &value->members[number].value : &value->items[number];
}

static bool has_tags(const value_t *value, bool is_wrapped) {
    for (size_t i = 0; i < child_count(value); i++) {
        const value_t *child = child_of(value, i);
        if (child_count(child) && (tag_of(child) || has_tags(child, is_wrapped))) {
            return true;
        }
    }
    return false;
}

static status_t convert_children(const value_t *value, arena_t *arena, failure_t *err) {
    for (size_t i = 0; i < child_count(value); i++) {
        value_t *child = child_of(value, i);
        const tag_t *tag = tag_of(child);
        value_t plain;
        if (!tag) {
            TRY(convert_children(child, arena, err));
        } else if (tag->read(value_get(child, tag->tag), &plain, arena)) {
            *child = plain;
        } else {
            slice_t key = value->kind == VALUE_OBJECT ? value->members[i].key : SLICE("[]");
            return failure_set(err, STATUS_INVALID,
                               "the %s in \"%.*s\" is malformed or out of range", tag->tag,
                               SLICE_ARGS(key));
        }
    }
    return STATUS_OK;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    (void)conversion;
    return convert_children(&row->document, arena, err);
}

const json_dialect_t MONGODB_DIALECT = {.name = "MongoDB Extended JSON",
                                        .owns = has_tags,
                                        .is_scattered = true,
                                        .convert = convert,
                                        .raw_field = ".$"};
