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

/* What is known of a text, so that few entries need to be compared with its words. */
typedef struct {
    typed_text_t *text;
    keyword_tree_t *tree;
    size_t *fields; /* the number of one target for each analyzer */
    size_t field_count;
    uint64_t *heads;
    intern_t stems; /* of its words, in any field */
} entry_matcher_t;

static entry_matcher_t matcher_of(typed_text_t *text, keyword_tree_t *tree) {
    entry_matcher_t self = {text, tree,
                            .heads = arena_array(tree->arena, uint64_t, bitset_words(HEADS))};
    intern_t analyzers = {0};
    for (size_t i = 0; i < text->targets.count; i++) {
        if (intern_add(&analyzers, text->targets.items[i].field->analyzer) == self.field_count) {
            arena_push(tree->arena, self.fields, self.field_count, i);
        }
    }
    intern_free(&analyzers);
    for (const text_word_t *word = text->words; word < text->words + text->count; word++) {
        bitset_set(self.heads, head_of(word->written));
        for (size_t i = 0; i < self.field_count; i++) {
            intern_add(&self.stems, word->own.children[self.fields[i]].words[0]);
        }
    }
    return self;
}

static status_t take_stem(const entry_matcher_t *self, slice_t *out, size_t field, slice_t *words,
                          failure_t *err) {
    return keyword_tree_stem(self->tree, out, self->text->targets.items[field].field,
                             take_word(words), err);
}

/* Whether the text has all of an entry's words anywhere, as one of the fields stems them. */
static status_t has_words_of(const entry_matcher_t *self, const synonym_t *entry, bool *out,
                             failure_t *err) {
    *out = false;
    for (size_t i = 0; i < self->field_count && !*out; i++) {
        *out = true;
        for (slice_t rest = entry->folded, stem; *out && rest.size;) {
            TRY(take_stem(self, &stem, self->fields[i], &rest, err));
            *out = intern_find(&self->stems, stem) != INTERN_ABSENT;
        }
    }
    return STATUS_OK;
}

/* Sets `count` to the entry's number of words if the text has them from `first` on, as one of the
 * fields stems them; and otherwise to 0. */
static status_t match_entry(const entry_matcher_t *self, const synonym_t *entry, size_t first,
                            size_t *count, failure_t *err) {
    const typed_text_t *text = self->text;
    for (const size_t *field = self->fields; field < self->fields + self->field_count; field++) {
        slice_t rest = entry->folded;
        bool is_same = true;
        for (*count = 0; is_same && rest.size && first + *count < text->count; ++*count) {
            slice_t stem;
            TRY(take_stem(self, &stem, *field, &rest, err));
            is_same = slice_equal(stem, text->words[first + *count].own.children[*field].words[0]);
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

static status_t add_entry(const entry_matcher_t *self, const synonym_t *entry, failure_t *err) {
    typed_text_t *text = self->text;
    slice_t words = entry->folded;
    size_t head = head_of(take_word(&words));
    bool may_match = false;
    if (bitset_test(self->heads, head)) {
        TRY(has_words_of(self, entry, &may_match, err));
    }
    for (size_t first = 0; may_match && first < text->count && !text->is_full; first++) {
        size_t count = 0;
        if (head_of(text->words[first].written) == head) {
            TRY(match_entry(self, entry, first, &count, err));
        }
        TRY(count ? add_rest_of_group(text, self->tree, entry, first, count, err) : STATUS_OK);
    }
    return STATUS_OK;
}

status_t typed_text_add_synonyms(typed_text_t *self, keyword_tree_t *tree, failure_t *err) {
    const synonyms_t *all = &self->schema->synonyms;
    if (!all->count || !self->count) {
        return STATUS_OK;
    }
    entry_matcher_t matcher = matcher_of(self, tree);
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < all->count; i++) {
        status = add_entry(&matcher, &all->entries[i], err);
    }
    intern_free(&matcher.stems);
    return status;
}
