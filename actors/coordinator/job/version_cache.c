#include "actors/coordinator/job/version_cache.h"

#include "core/base/bits.h"
#include "core/base/intern.h"

/* A cache that grows past its size is emptied: the common entries soon come back. */
enum { TERMS_BYTES = 4 << 20, ANSWERS_BYTES = 16 << 20 };

typedef struct {
    value_t answer;
    uint64_t served;
    uint32_t number; /* of its question in `questions` */
} cached_answer_t;

struct version_cache {
    size_t references;
    arena_t arena;
    manifest_t manifest;
    intern_t terms;
    LIST(term_stats_t) term_stats;
    intern_t fields; /* no more than the manifest has */
    LIST(value_range_t) ranges;
    buffer_t key;
    intern_t questions;
    LIST(cached_answer_t) answers;
    arena_t answers_arena;
};

version_cache_t *version_cache_new(const manifest_t *manifest) {
    version_cache_t *cache = zalloc(sizeof *cache);
    cache->manifest = manifest_copy(manifest, &cache->arena);
    return version_cache_retain(cache);
}

version_cache_t *version_cache_retain(version_cache_t *cache) {
    cache->references++;
    return cache;
}

void version_cache_release(version_cache_t **cache) {
    version_cache_t *self = *cache;
    *cache = NULL;
    if (self && --self->references == 0) {
        arena_free(&self->arena);
        intern_free(&self->terms);
        free(self->term_stats.items);
        intern_free(&self->fields);
        free(self->ranges.items);
        buffer_free(&self->key);
        intern_free(&self->questions);
        free(self->answers.items);
        arena_free(&self->answers_arena);
        free(self);
    }
}

const manifest_t *version_cache_manifest(const version_cache_t *cache) {
    return &cache->manifest;
}

static slice_t key_of(version_cache_t *cache, slice_t collection, const term_t *term) {
    cache->key.size = 0;
    sized_append(&cache->key, collection);
    buffer_append_byte(&cache->key, term->prefix);
    sized_append(&cache->key, term->field);
    buffer_append_slice(&cache->key, term->word);
    return buffer_slice(&cache->key);
}

bool version_cache_get_stats(version_cache_t *cache, slice_t collection, const term_t *term,
                             term_stats_t *stats) {
    uint32_t number = intern_find(&cache->terms, key_of(cache, collection, term));
    if (number != INTERN_ABSENT) {
        *stats = cache->term_stats.items[number];
    }
    return number != INTERN_ABSENT;
}

void version_cache_put_stats(version_cache_t *cache, slice_t collection, const term_t *term,
                             term_stats_t stats) {
    if (cache->terms.keys.size > TERMS_BYTES) {
        intern_free(&cache->terms);
        cache->term_stats.count = 0;
    }
    if (intern_add(&cache->terms, key_of(cache, collection, term)) == cache->term_stats.count) {
        list_push(&cache->term_stats, stats);
    }
}

bool version_cache_get_range(version_cache_t *cache, slice_t collection, slice_t field,
                             value_range_t *range) {
    uint32_t number =
        intern_find(&cache->fields, key_of(cache, collection, &(term_t){.field = field}));
    if (number != INTERN_ABSENT) {
        *range = cache->ranges.items[number];
    }
    return number != INTERN_ABSENT;
}

void version_cache_put_range(version_cache_t *cache, slice_t collection, slice_t field,
                             value_range_t range) {
    if (intern_add(&cache->fields, key_of(cache, collection, &(term_t){.field = field})) ==
        cache->ranges.count) {
        list_push(&cache->ranges, range);
    }
}

static slice_t packed(version_cache_t *cache, const question_t *question) {
    cache->key.size = 0;
    record_pack(question_record(), question, &cache->key);
    return buffer_slice(&cache->key);
}

bool version_cache_get_answer(version_cache_t *cache, const question_t *question, value_t *answer) {
    uint32_t number = intern_find(&cache->questions, packed(cache, question));
    if (number != INTERN_ABSENT) {
        *answer = cache->answers.items[number].answer;
        cache->answers.items[number].served++;
    }
    return number != INTERN_ABSENT;
}

void version_cache_put_answer(version_cache_t *cache, const question_t *question,
                              const value_t *answer) {
    if (cache->answers_arena.used_bytes + cache->questions.keys.size > ANSWERS_BYTES) {
        intern_free(&cache->questions);
        arena_free(&cache->answers_arena);
        cache->answers.count = 0;
    }
    uint32_t number = intern_add(&cache->questions, packed(cache, question));
    if (number == cache->answers.count) {
        list_push(&cache->answers,
                  (cached_answer_t){value_clone(answer, &cache->answers_arena), 0, number});
    }
}

static int compare_served(const void *a, const void *b) {
    return COMPARE(((const cached_answer_t *)b)->served, ((const cached_answer_t *)a)->served);
}

size_t version_cache_most_served(const version_cache_t *cache, question_t *questions, size_t most,
                                 arena_t *arena) {
    cached_answer_t *served = NULL;
    size_t count = 0;
    for (size_t i = 0; i < cache->answers.count; i++) {
        if (cache->answers.items[i].served) {
            arena_push(arena, served, count, cache->answers.items[i]);
        }
    }
    sort_array(served, count, sizeof *served, compare_served);
    for (size_t i = 0; i < MINIMUM(count, most); i++) {
        failure_t err;
        status_t status =
            record_unpack(question_record(), &questions[i],
                          intern_key(&cache->questions, served[i].number), arena, &err);
        assert(status == STATUS_OK);
    }
    return MINIMUM(count, most);
}
