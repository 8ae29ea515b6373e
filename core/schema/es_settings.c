#include "core/schema/es_settings.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/text/analyzer.h"

/* An index gives its settings under "index", and takes them without it too. */
static const value_t *setting(const value_t *settings, const char *group, const char *kind) {
    const value_t *found = value_get(value_get(value_get(settings, "index"), group), kind);
    return found ? found : value_get(value_get(settings, group), kind);
}

/* Tutti's analyzer for a language or a stemmer, such as French or light_french; or empty. */
static slice_t language_named(slice_t name, arena_t *arena) {
    static const char *const others[][2] = {
        {"snowball", "english"}, {"stemmer", "english"}, {"porter", "english"},
        {"porter2", "english"},  {"kstem", "english"},   {"brazilian", "portuguese"},
        {"german2", "german"},
    };
    char *lower = (char *)arena_copy(arena, name).data;
    for (char *at = lower; *at; at++) {
        *at = ascii_lower(*at);
    }
    for (const char *at = lower; *at; at += *at == '_') {
        slice_t word = {at, strcspn(at, "_")};
        for (size_t i = 0; i < COUNT_OF(others); i++) {
            word = slice_is(word, others[i][0]) ? slice_of(others[i][1]) : word;
        }
        if (analyzer_stems(word) && analyzer_check(word, &(failure_t){0}) == STATUS_OK) {
            return word;
        }
        at += strcspn(at, "_");
    }
    return SLICE("");
}

/* Of an analyzer or a token filter, which is `defined` in the settings or else built in. */
static slice_t language_of(const value_t *defined, slice_t name, arena_t *arena) {
    slice_t type = defined ? value_get_text(defined, "type") : name;
    if (slice_is(type, "stemmer") || slice_is(type, "snowball")) {
        slice_t language = value_get_text(defined, "language");
        language = language.size ? language : value_get_text(defined, "name");
        return language_named(language.size ? language : type, arena);
    }
    /* Such as german_normalization and stemmer_override, which are no stemmers. */
    const char *underscore = memchr(type.data, '_', type.size);
    bool is_other =
        underscore && !slice_is(slice_from(type, (size_t)(underscore - type.data)), "_stem");
    return is_other ? SLICE("") : language_named(type, arena);
}

es_analyzer_t es_analyzer(const value_t *settings, slice_t name, arena_t *arena) {
    const value_t *defined = value_member(setting(settings, "analysis", "analyzer"),
                                          name.size ? name : SLICE("default"));
    slice_t type = defined ? value_get_text(defined, "type") : name;
    if ((!defined && !name.size) || slice_is(type, "standard")) {
        return (es_analyzer_t){SLICE("standard"), true};
    }
    slice_t language = language_of(defined, name, arena);
    if (language.size) {
        return (es_analyzer_t){language, true};
    }
    const value_t *filters = value_get(defined, "filter");
    for (size_t i = 0; filters && filters->kind == VALUE_ARRAY && i < filters->count; i++) {
        slice_t filter = filters->items[i].kind == VALUE_TEXT ? filters->items[i].text : SLICE("");
        slice_t found = language_of(value_member(setting(settings, "analysis", "filter"), filter),
                                    filter, arena);
        language = found.size ? found : language;
    }
    return (es_analyzer_t){language.size ? language : SLICE("standard"), false};
}

value_t es_bm25(const value_t *settings, arena_t *arena) {
    static const char *const keys[] = {"k1", "b"};
    const value_t *similarity = setting(settings, "similarity", "default");
    value_t bm25 = value_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const value_t *given = value_get(similarity, keys[i]);
        double number; /* an index gives all its settings as strings */
        if (number_parse_float(value_get_text(similarity, keys[i]), &number)) {
            value_add(&bm25, keys[i], value_float(number), arena);
        } else if (given) {
            value_add(&bm25, keys[i], *given, arena);
        }
    }
    return bm25.count && slice_is(value_get_text(similarity, "type"), "BM25") ? bm25 : (value_t){0};
}
