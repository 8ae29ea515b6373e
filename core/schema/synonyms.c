#include "core/schema/synonyms.h"

#include "core/base/buffer.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/text/analyzer.h"

static status_t check_entry(const value_t *entry, failure_t *err) {
    if (entry->kind != VALUE_TEXT) {
        return failure_set(err, STATUS_INVALID, "a synonym must be a string, not %s",
                           value_kind_name(entry->kind));
    }
    if (entry->text.size > LIMIT_SYNONYM_BYTES) {
        return failure_set(err, STATUS_LIMIT, "\"%.*s\" has %zu bytes, and the limit is %d",
                           SLICE_ARGS(entry->text), entry->text.size, LIMIT_SYNONYM_BYTES);
    }
    return STATUS_OK;
}

static status_t check_group(const value_t *group, size_t *bytes, failure_t *err) {
    if (group->kind != VALUE_ARRAY || group->count < 2) {
        return failure_set(err, STATUS_INVALID,
                           "it must be an array of two or more words or phrases, as in "
                           "\"synonyms\": [[\"tv\", \"television\"]]");
    }
    if (group->count > LIMIT_GROUP_SYNONYMS) {
        return failure_set(err, STATUS_LIMIT, "it has %zu entries, and the limit is %d",
                           group->count, LIMIT_GROUP_SYNONYMS);
    }
    for (size_t i = 0; i < group->count; i++) {
        TRY(check_entry(&group->items[i], err));
        *bytes += group->items[i].text.size;
    }
    return STATUS_OK;
}

static status_t count_entries(const value_t *groups, size_t *count, failure_t *err) {
    size_t bytes = 0;
    *count = 0;
    for (size_t i = 0; i < groups->count; i++) {
        if (check_group(&groups->items[i], &bytes, err)) {
            return failure_wrap(err, "group %zu of \"synonyms\"", i + 1);
        }
        *count += groups->items[i].count;
    }
    if (*count > LIMIT_SYNONYMS || bytes > LIMIT_ALL_SYNONYM_BYTES) {
        return failure_set(
            err, STATUS_LIMIT,
            "\"synonyms\" has %zu entries of %zu bytes, and the limits are %d and %d", *count,
            bytes, LIMIT_SYNONYMS, LIMIT_ALL_SYNONYM_BYTES);
    }
    return STATUS_OK;
}

static void append_words(buffer_t *out, analyzer_t *analyzer, slice_t text) {
    analyzer_start(analyzer, text);
    for (token_t token; analyzer_next(analyzer, &token);) {
        buffer_append_slice(out, out->size ? SLICE(" ") : SLICE(""));
        buffer_append_slice(out, token.word);
    }
}

static status_t fold_entries(synonyms_t *synonyms, arena_t *arena, failure_t *err) {
    analyzer_t *analyzer;
    TRY(analyzer_new(&analyzer, SLICE("standard"), err));
    buffer_t words = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < synonyms->count; i++) {
        synonym_t *entry = &synonyms->entries[i];
        words.size = 0;
        append_words(&words, analyzer, entry->text);
        entry->folded = arena_copy(arena, buffer_slice(&words));
        if (!words.size) {
            status = failure_set(err, STATUS_INVALID,
                                 "group %u of \"synonyms\": \"%.*s\" has no word to search for",
                                 entry->group + 1, SLICE_ARGS(entry->text));
        }
    }
    buffer_free(&words);
    analyzer_destroy(&analyzer);
    return status;
}

status_t synonyms_parse(synonyms_t *out, const value_t *json, arena_t *arena, failure_t *err) {
    *out = (synonyms_t){0};
    if (json->kind != VALUE_ARRAY || !json->count) {
        return STATUS_OK;
    }
    size_t count;
    TRY(count_entries(json, &count, err));
    out->json = *json;
    out->entries = arena_array(arena, synonym_t, count);
    for (uint32_t group = 0; group < json->count; group++) {
        for (size_t i = 0; i < json->items[group].count; i++) {
            slice_t text = json->items[group].items[i].text;
            out->entries[out->count++] = (synonym_t){.text = text, .group = group};
            out->digest = hash_seeded(text, out->digest + group);
        }
    }
    return fold_entries(out, arena, err);
}
