#include "actors/coordinator/job/version_cache.h"

#include "core/base/bits.h"
#include "core/base/intern.h"

/* Past so much, all of a kind are forgotten: the common ones are soon learned again. */
enum { REMEMBERED_BYTES = 4 << 20, ANSWERS_BYTES = 16 << 20 };

typedef struct {
    value_t answer;
    uint64_t served;
    uint32_t number;
} remembered_t;

struct catalog {
    size_t references;
    arena_t arena;
    manifest_t manifest;
    intern_t terms;
    LIST(tally_t) tallies;
    buffer_t key;
    intern_t questions;
    LIST(remembered_t) answers;
    arena_t answers_arena;
};

catalog_t *catalog_new(const manifest_t *manifest) {
    catalog_t *catalog = zalloc(sizeof *catalog);
    record_clone(manifest_record(), &catalog->manifest, manifest, &catalog->arena);
    return catalog_retain(catalog);
}

catalog_t *catalog_retain(catalog_t *catalog) {
    catalog->references++;
    return catalog;
}

void catalog_release(catalog_t **catalog) {
    catalog_t *self = *catalog;
    *catalog = NULL;
    if (self && --self->references == 0) {
        arena_free(&self->arena);
        intern_free(&self->terms);
        free(self->tallies.items);
        buffer_free(&self->key);
        intern_free(&self->questions);
        free(self->answers.items);
        arena_free(&self->answers_arena);
        free(self);
    }
}

const manifest_t *catalog_manifest(const catalog_t *catalog) {
    return &catalog->manifest;
}

static slice_t key_of(catalog_t *catalog, slice_t collection, const term_t *term) {
    catalog->key.size = 0;
    sized_append(&catalog->key, collection);
    sized_append(&catalog->key, term->field);
    buffer_append_slice(&catalog->key, term->word);
    return buffer_slice(&catalog->key);
}

bool catalog_recall(catalog_t *catalog, slice_t collection, const term_t *term, tally_t *tally) {
    uint32_t number = intern_find(&catalog->terms, key_of(catalog, collection, term));
    if (number != INTERN_ABSENT) {
        *tally = catalog->tallies.items[number];
    }
    return number != INTERN_ABSENT;
}

void catalog_remember(catalog_t *catalog, slice_t collection, const term_t *term, tally_t tally) {
    if (catalog->terms.keys.size > REMEMBERED_BYTES) {
        intern_free(&catalog->terms);
        catalog->tallies.count = 0;
    }
    if (intern_add(&catalog->terms, key_of(catalog, collection, term)) == catalog->tallies.count) {
        list_push(&catalog->tallies, tally);
    }
}

static slice_t packed(catalog_t *catalog, const question_t *question) {
    catalog->key.size = 0;
    record_pack(question_record(), question, &catalog->key);
    return buffer_slice(&catalog->key);
}

bool catalog_recall_answer(catalog_t *catalog, const question_t *question, value_t *answer) {
    uint32_t number = intern_find(&catalog->questions, packed(catalog, question));
    if (number != INTERN_ABSENT) {
        *answer = catalog->answers.items[number].answer;
        catalog->answers.items[number].served++;
    }
    return number != INTERN_ABSENT;
}

void catalog_remember_answer(catalog_t *catalog, const question_t *question,
                             const value_t *answer) {
    if (catalog->answers_arena.used_bytes + catalog->questions.keys.size > ANSWERS_BYTES) {
        intern_free(&catalog->questions);
        arena_free(&catalog->answers_arena);
        catalog->answers.count = 0;
    }
    uint32_t number = intern_add(&catalog->questions, packed(catalog, question));
    if (number == catalog->answers.count) {
        list_push(&catalog->answers,
                  (remembered_t){value_clone(answer, &catalog->answers_arena), 0, number});
    }
}

static int compare_served(const void *a, const void *b) {
    return COMPARE(((const remembered_t *)b)->served, ((const remembered_t *)a)->served);
}

size_t catalog_most_served(const catalog_t *catalog, question_t *questions, size_t most,
                           arena_t *arena) {
    remembered_t *served = NULL;
    size_t count = 0;
    for (size_t i = 0; i < catalog->answers.count; i++) {
        if (catalog->answers.items[i].served) {
            arena_push(arena, served, count, catalog->answers.items[i]);
        }
    }
    sort_array(served, count, sizeof *served, compare_served);
    for (size_t i = 0; i < MINIMUM(count, most); i++) {
        failure_t err;
        status_t status =
            record_unpack(question_record(), &questions[i],
                          intern_key(&catalog->questions, served[i].number), arena, &err);
        assert(status == STATUS_OK);
    }
    return MINIMUM(count, most);
}
