/* Finds the entries of the schema's synonyms that a text has, and lets the rest of their groups
 * stand in for those words. */
#include "core/base/bits.h"
#include "core/search/keyword/typed_text.h"

enum { HEADS = 1 << 16 };

/* A word's first two bytes, which its other endings share. They rule out most entries unstemmed. */
static size_t head_of(slice_t word) {
    return (uint8_t)word.data[0] | (word.size > 1 ? (size_t)(uint8_t)word.data[1] << 8 : 0);
}

static slice_t take_word(slice_t *words) {
    const char *space = memchr(words->data, ' ', words->size);
    slice_t word = {words->data, space ? (size_t)(space - words->data) : words->size};
    *words = slice_from(*words, word.size + !!space);
    return word;
}

/* Sets `count` to the entry's number of words if the text has them from `first` on, as one of the
 * fields stems them; and otherwise to 0. */
static status_t match_entry(const typed_text_t *self, keyword_tree_t *tree, const synonym_t *entry,
                            size_t first, size_t *count, failure_t *err) {
    for (size_t field = 0; field < self->targets.count; field++) {
        slice_t rest = entry->folded;
        bool is_same = true;
        for (*count = 0; is_same && rest.size && first + *count < self->count; ++*count) {
            slice_t stem;
            TRY(keyword_tree_stem(tree, &stem, self->targets.items[field].field, take_word(&rest),
                                  err));
            is_same = slice_equal(stem, self->words[first + *count].own.children[field].words[0]);
        }
        if (is_same && !rest.size) {
            return STATUS_OK;
        }
    }
    *count = 0;
    return STATUS_OK;
}

static status_t add_rest_of_group(typed_text_t *self, keyword_tree_t *tree, const synonym_t *found,
                                  size_t first, size_t count, failure_t *err) {
    const synonyms_t *all = &self->schema->synonyms;
    const synonym_t *other = found;
    while (other > all->entries && other[-1].group == found->group) {
        other--;
    }
    for (; other < all->entries + all->count && other->group == found->group; other++) {
        if (other != found) {
            TRY(typed_text_add_stand_in(self, tree, first, count, other->text, STAND_IN_WEIGHT,
                                        err));
        }
    }
    for (size_t i = first; i < first + count; i++) {
        self->words[i].has_synonym = true;
    }
    return STATUS_OK;
}

status_t typed_text_add_synonyms(typed_text_t *self, keyword_tree_t *tree, failure_t *err) {
    const synonyms_t *all = &self->schema->synonyms;
    if (!all->count) {
        return STATUS_OK;
    }
    uint64_t *heads = arena_array(tree->arena, uint64_t, bitset_words(HEADS));
    for (size_t i = 0; i < self->count; i++) {
        bitset_set(heads, head_of(self->words[i].written));
    }
    for (const synonym_t *entry = all->entries; entry < all->entries + all->count; entry++) {
        slice_t words = entry->folded;
        size_t head = head_of(take_word(&words));
        for (size_t first = 0; bitset_test(heads, head) && first < self->count; first++) {
            size_t count = 0;
            if (head_of(self->words[first].written) == head) {
                TRY(match_entry(self, tree, entry, first, &count, err));
            }
            TRY(count ? add_rest_of_group(self, tree, entry, first, count, err) : STATUS_OK);
        }
    }
    return STATUS_OK;
}
