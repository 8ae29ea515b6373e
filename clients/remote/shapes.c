#include "clients/remote/shapes.h"

enum {
    NOTHING = 1 << VALUE_NULL,
    FLAG = 1 << VALUE_BOOL,
    WHOLE = 1 << VALUE_INT,
    REAL = 1 << VALUE_FLOAT,
    TEXT = 1 << VALUE_TEXT,
    ARRAY = 1 << VALUE_ARRAY,
    OBJECT = 1 << VALUE_OBJECT,
    ABSENT = OBJECT << 1,
};

// clang-format off
#define IS(name, what) {.key = (name), .kinds = (what)}
#define HOLDS(name, what, shape) {.key = (name), .kinds = (what), .inner = (shape)}
#define LISTS(name, what, shape) {(name), ARRAY, (what), (shape)}

const shape_t SHAPE_ANY[] = {{0}};

static const shape_t EXPLANATION[] = {
    IS("value", WHOLE | REAL), IS("description", TEXT), LISTS("children", OBJECT, EXPLANATION), {0}};
static const shape_t HIT[] = {
    IS("id", TEXT), IS("score", REAL), IS("document", OBJECT | ABSENT),
    HOLDS("explain", OBJECT | ABSENT, EXPLANATION), {0}};
static const shape_t STATS[] = {IS("took_ms", REAL), {0}};
const shape_t SHAPE_SEARCH[] = {
    LISTS("hits", OBJECT, HIT), IS("version", WHOLE), IS("next", TEXT | ABSENT),
    HOLDS("stats", OBJECT, STATS), {0}};

static const shape_t SUGGESTION[] = {
    IS("id", TEXT), IS("text", TEXT), IS("score", REAL), IS("kind", TEXT), {0}};
const shape_t SHAPE_SUGGEST[] = {LISTS("suggestions", OBJECT, SUGGESTION), IS("version", WHOLE), {0}};

const shape_t SHAPE_GET[] = {LISTS("documents", OBJECT | NOTHING, NULL), {0}};

static const shape_t SHARD[] = {
    IS("shard", WHOLE), IS("documents", WHOLE), IS("deleted", WHOLE), IS("segments", WHOLE),
    IS("bytes", WHOLE), {0}};
static const shape_t NODE[] = {
    IS("name", TEXT), IS("state", TEXT), IS("cause", TEXT | ABSENT), IS("version", WHOLE),
    IS("lag", WHOLE), IS("weight", REAL), IS("threads", WHOLE), IS("ingests", FLAG),
    {"shards", OBJECT, ARRAY, NULL}, {0}};
const shape_t SHAPE_NODES[] = {LISTS("nodes", OBJECT, NODE), {0}};
const shape_t SHAPE_STATUS[] = {
    IS("version", WHOLE), IS("documents", WHOLE), IS("schema", OBJECT),
    LISTS("layout", OBJECT, SHARD), LISTS("nodes", OBJECT, NODE), LISTS("collections", TEXT, NULL),
    {0}};

static const shape_t OUTLINE[] = {
    IS("name", TEXT), IS("documents", WHOLE), IS("shards", WHOLE), {0}};
const shape_t SHAPE_OVERVIEW[] = {
    IS("version", WHOLE), LISTS("collections", OBJECT, OUTLINE), LISTS("nodes", OBJECT, NODE), {0}};

static const shape_t WORD[] = {IS("word", TEXT), {0}};
const shape_t SHAPE_ANALYZE[] = {LISTS("tokens", OBJECT, WORD), {0}};

const shape_t SHAPE_OUTCOME[] = {
    IS("version", WHOLE), IS("added", WHOLE), IS("replaced", WHOLE), IS("deleted", WHOLE), {0}};
const shape_t SHAPE_CLEANED[] = {
    IS("versions", WHOLE), IS("files", WHOLE), IS("bytes", WHOLE), IS("oldest_version", WHOLE), {0}};
const shape_t SHAPE_VERIFIED[] = {
    IS("version", WHOLE), IS("files", WHOLE), IS("bytes", WHOLE), IS("documents", WHOLE),
    LISTS("damaged", OBJECT, NULL), {0}};

const shape_t SHAPE_UPLOAD[] = {IS("upload", TEXT), IS("part_bytes", WHOLE), {0}};

static const shape_t GRANT[] = {
    IS("id", TEXT), IS("read_only", FLAG), LISTS("collections", TEXT, NULL), IS("created", TEXT), {0}};
const shape_t SHAPE_TOKEN[] = {IS("id", TEXT), IS("token", TEXT), {0}};
const shape_t SHAPE_TOKENS[] = {LISTS("tokens", OBJECT, GRANT), {0}};
const shape_t SHAPE_REVOKED[] = {IS("id", TEXT), IS("version", WHOLE), {0}};
// clang-format on

static status_t check_value(const value_t *value, unsigned kinds, const shape_t *member,
                            failure_t *err) {
    if (!(kinds & (value ? 1U << value->kind : ABSENT))) {
        return failure_set(err, STATUS_MISMATCH, "\"%s\" is %s", member->key,
                           value ? value_kind_name(value->kind) : "missing");
    }
    bool descends = value && value->kind == VALUE_OBJECT && member->inner;
    return descends ? shape_check(member->inner, value, err) : STATUS_OK;
}

static status_t check_member(const value_t *value, const shape_t *member, failure_t *err) {
    TRY(check_value(value, member->kinds, member, err));
    for (size_t i = 0; value && member->item_kinds && i < value->count; i++) {
        TRY(check_value(value->kind == VALUE_ARRAY ? &value->items[i] : &value->members[i].value,
                        member->item_kinds, member, err));
    }
    return STATUS_OK;
}

status_t shape_check(const shape_t *shape, const value_t *value, failure_t *err) {
    if (value->kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_MISMATCH, "it is %s", value_kind_name(value->kind));
    }
    for (; shape->key; shape++) {
        TRY(check_member(value_get(value, shape->key), shape, err));
    }
    return STATUS_OK;
}
