/* Lookups against their slow twin, and both against distances from a whole table. */
#include <unistr.h>

#include "core/base/intern.h"
#include "core/search/keyword/lookup.h"
#include "core/text/typos.h"
#include "tests/fixture/segments.h"

enum { VIEWS = 3, ROWS = 400 };

static const schema_t *schema(void) {
    return fixture_schema("{'fields': {'plain': {'type': 'text', 'analyzer': 'standard'},"
                          "'stemmed': {'type': 'text'}}}");
}

static view_t view_of(const slice_t *texts, uint32_t count) {
    const schema_t *fields = schema();
    document_t *documents = arena_array(test_arena(), document_t, count);
    for (uint32_t row = 0; row < count; row++) {
        value_t object = value_object();
        value_add(&object, "plain", value_text(texts[row]), test_arena());
        value_add(&object, "stemmed", value_text(texts[row]), test_arena());
        documents[row] =
            fixture_document(fields, arena_printf(test_arena(), "%04u", row).data, object);
    }
    return fixture_view(fields, documents, count, NULL);
}

/* As scanners with `each` views apiece and an aggregator do. */
static word_list_t *look_up(const word_lookup_t *lookups, size_t count, const view_t *views,
                            size_t view_count, size_t each) {
    word_finder_t *joined = word_finder_new(lookups, count);
    for (size_t first = 0; first < view_count; first += each) {
        word_finder_t *finder = word_finder_new(lookups, count);
        while (!word_finder_search(finder, views + first, MINIMUM(each, view_count - first))) {
        }
        word_finder_join(joined, word_finder_found(finder, test_arena()));
        word_finder_destroy(&finder);
    }
    word_list_t *found = word_finder_found(joined, test_arena());
    word_finder_destroy(&joined);
    return found;
}

static const char *spell(word_list_t list) {
    buffer_t text = {0};
    buffer_printf(&text, "%u%s", list.edits, list.crowded ? " crowded" : "");
    for (size_t i = 0; i < list.words_count; i++) {
        buffer_printf(&text, " %.*s", (int)list.words[i].size, list.words[i].data);
    }
    const char *copy = arena_copy(test_arena(), buffer_slice(&text)).data;
    buffer_free(&text);
    return copy;
}

static unsigned distance(slice_t from, slice_t to) {
    letters_t a;
    letters_t b;
    letters_of(&a, from);
    letters_of(&b, to);
    unsigned table[16][16];
    for (unsigned i = 0; i <= a.count; i++) {
        for (unsigned j = 0; j <= b.count; j++) {
            unsigned edits = i + j;
            if (i && j) {
                edits = MINIMUM(table[i - 1][j], table[i][j - 1]) + 1;
                edits =
                    MINIMUM(edits, table[i - 1][j - 1] + (a.letters[i - 1] != b.letters[j - 1]));
            }
            if (i > 1 && j > 1 && a.letters[i - 1] == b.letters[j - 2] &&
                a.letters[i - 2] == b.letters[j - 1]) {
                edits = MINIMUM(edits, table[i - 2][j - 2] + 1);
            }
            table[i][j] = edits;
        }
    }
    return table[a.count][b.count];
}

/* The word, or for a lookup of starts its shortest start, if that is so far away; or else nothing.
 */
static slice_t near_part(const word_lookup_t *lookup, slice_t word, uint32_t edits) {
    for (slice_t part = {word.data, lookup->starts ? 1 : word.size}; part.size <= word.size;
         part.size++) {
        if (!u8_check((const uint8_t *)part.data, part.size) &&
            distance(lookup->word, part) == edits) {
            return part;
        }
    }
    return (slice_t){0};
}

/* `live` is in byte order. */
static word_list_t expected_list(const word_lookup_t *lookup, const word_list_t *live) {
    word_list_t list = {0};
    for (uint32_t edits = 1; edits <= lookup->edits && !list.edits; edits++) {
        for (size_t i = 0; i < live->words_count; i++) {
            slice_t near = near_part(lookup, live->words[i], edits);
            if (near.size && !(list.edits && slice_equal(near, list.words[list.words_count - 1]))) {
                arena_push(test_arena(), list.words, list.words_count, near);
                list.edits = edits;
            }
        }
    }
    for (size_t size = 1; size < 32; size++) {
        for (size_t i = 0; i < live->words_count && list.words_count < lookup->completions; i++) {
            if (live->words[i].size == size && slice_starts_with(live->words[i], lookup->word)) {
                arena_push(test_arena(), list.words, list.words_count, live->words[i]);
            }
        }
    }
    return list;
}

/* Of letters that no analyzer folds or splits at. */
static slice_t random_word(random_t *random, uint32_t longest) {
    static const char *const letters[] = {"a", "e", "s", "t", "ж"};
    slice_t word = SLICE("");
    for (uint32_t left = 1 + random_below(random, longest); left; left--) {
        word = arena_printf(test_arena(), "%s%s", word.data,
                            letters[random_below(random, COUNT_OF(letters))]);
    }
    return word;
}

static word_list_t random_views(random_t *random, view_t views[VIEWS]) {
    intern_t words = {0};
    for (size_t i = 0; i < VIEWS; i++) {
        slice_t texts[ROWS];
        uint32_t dead[ROWS];
        size_t dead_count = 0;
        for (uint32_t row = 0; row < ROWS; row++) {
            texts[row] = random_word(random, 8);
            if (i && random_below(random, 3) == 0) {
                dead[dead_count++] = row;
            } else {
                intern_add(&words, texts[row]);
            }
        }
        views[i] = view_of(texts, ROWS);
        views[i] = dead_count ? fixture_delete(views[i], schema(), dead, dead_count) : views[i];
    }
    word_list_t live = {0};
    uint32_t *order = intern_sorted(&words);
    for (uint32_t i = 0; i < intern_count(&words); i++) {
        arena_push(test_arena(), live.words, live.words_count,
                   arena_copy(test_arena(), intern_key(&words, order[i])));
    }
    free(order);
    intern_free(&words);
    return live;
}

static void random_lookups_find_what_brute_force_does(void **state) {
    (void)state;
    enum { LOOKUPS = 150 };
    random_t random = test_random(1);
    view_t views[VIEWS];
    word_list_t live = random_views(&random, views);
    word_lookup_t lookups[2 * LOOKUPS];
    for (size_t i = 0; i < LOOKUPS; i++) {
        uint32_t edits = (uint32_t[]){0, 1, 2, 2}[random_below(&random, 4)];
        bool stems = random_below(&random, 2);
        lookups[i] = (word_lookup_t){.field = stems ? SLICE("stemmed") : SLICE("plain"),
                                     .marker = {(const char[]){TERM_WRITTEN}, stems},
                                     .word = random_word(&random, edits ? 10 : 4),
                                     .edits = edits,
                                     .starts = edits && random_below(&random, 3) == 0,
                                     .completions = edits ? 0 : 1 + random_below(&random, 12)};
        lookups[i].marker = arena_copy(test_arena(), lookups[i].marker);
        lookups[LOOKUPS + i] = lookups[i];
        lookups[LOOKUPS + i].exhaustive = true;
    }
    const word_list_t *apart = look_up(lookups, LOOKUPS, views, VIEWS, 1);
    const word_list_t *together = look_up(lookups, COUNT_OF(lookups), views, VIEWS, VIEWS);
    size_t at_distance[2][LOOKUP_MOST_EDITS + 1] = {0};
    for (size_t i = 0; i < LOOKUPS; i++) {
        const char *expected = spell(expected_list(&lookups[i], &live));
        assert_string_equal(spell(together[LOOKUPS + i]), expected);
        assert_string_equal(spell(together[i]), expected);
        assert_string_equal(spell(apart[i]), expected);
        at_distance[lookups[i].starts][apart[i].edits]++;
    }
    assert_true(at_distance[false][1] && at_distance[false][2] && at_distance[true][1]);
}

static const char *near(const view_t *views, size_t count, const char *word) {
    word_lookup_t lookup = {.field = SLICE("plain"), .word = slice_of(word), .edits = 2};
    return spell(*look_up(&lookup, 1, views, count, 1));
}

static void digits_and_long_words_have_typos(void **state) {
    (void)state;
    slice_t longest = arena_printf(test_arena(), "%064d", 7);
    view_t view = view_of((slice_t[]){SLICE("python3 thunderbird"), longest}, 2);
    assert_string_equal(near(&view, 1, "pyhton3"), "1 python3");
    assert_string_equal(near(&view, 1, "thnuderbrid"), "2 thunderbird");
    assert_string_equal(near(&view, 1, "thunderbird"), "0");
    assert_string_equal(near(&view, 1, arena_printf(test_arena(), "%064d", 8).data) + 2,
                        longest.data);
    assert_string_equal(near(&view, 1, arena_printf(test_arena(), "%065d", 7).data), "0");

    word_lookup_t stems = {.field = SLICE("stemmed"), .word = SLICE("thunderbir"), .edits = 2};
    assert_string_equal(spell(*look_up(&stems, 1, &view, 1, 1)), "1 thunderbird");
}

/* Each of so many ideographs is a word, and one edit from any other. */
static view_t ideographs(unsigned first, unsigned end) {
    buffer_t text = {0};
    for (unsigned code = 0x4e00 + first; code < 0x4e00 + end; code++) {
        buffer_printf(&text, "%c%c%c ", 0xe0 | code >> 12, 0x80 | (code >> 6 & 63),
                      0x80 | (code & 63));
    }
    view_t view = view_of((slice_t[]){buffer_slice(&text)}, 1);
    buffer_free(&text);
    return view;
}

static void too_many_near_words_are_none_on_any_layout(void **state) {
    (void)state;
    view_t views[] = {ideographs(0, 600), ideographs(500, LOOKUP_MOST_WORDS),
                      ideographs(0, LOOKUP_MOST_WORDS + 1), view_of(&SLICE("xyz"), 1)};
    word_lookup_t lookup = {.field = SLICE("plain"), .word = SLICE("q"), .edits = 2};
    assert_int_equal(look_up(&lookup, 1, views, 2, 1)->words_count, LOOKUP_MOST_WORDS);
    assert_string_equal(near(views, 4, "q"), "1 crowded");
    assert_string_equal(near(views, 3, "xy"), "2 crowded");
    assert_string_equal(near(views, 4, "xy"), "1 xyz");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_lookups_find_what_brute_force_does),
        cmocka_unit_test(digits_and_long_words_have_typos),
        cmocka_unit_test(too_many_near_words_are_none_on_any_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
