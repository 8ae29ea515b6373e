#include "core/base/intern.h"
#include "core/segment/file/dictionary.h"
#include "tests/fixture/segments.h"

/* Few letters and a long common start, so that words share prefixes and block keys tie. */
static slice_t random_word(random_t *random) {
    char bytes[16] = "abcdefgh";
    size_t start = random_below(random, 2) * 8;
    size_t size = start + random_below(random, 7);
    for (size_t i = start; i < size; i++) {
        bytes[i] = "\0a\xff"[random_below(random, 3)];
    }
    return arena_copy(test_arena(), (slice_t){bytes, size});
}

static void assert_on(const dictionary_cursor_t *cursor, const slice_t *words, size_t count,
                      size_t ordinal) {
    assert_int_equal(cursor->ordinal, ordinal);
    assert_int_equal(dictionary_done(cursor), ordinal == count);
    if (ordinal < count) {
        buffer_t buffer = {0};
        assert_true(slice_equal(dictionary_word(cursor, &buffer), words[ordinal]));
        assert_true(slice_equal(cursor->payload, words[count - 1 - ordinal]));
        buffer_free(&buffer);
    }
}

static void check_dictionary(random_t *random, size_t count) {
    intern_t seen = {0};
    slice_t *words = arena_array(test_arena(), slice_t, count);
    while (intern_count(&seen) < count) {
        slice_t word = random_word(random);
        words[intern_add(&seen, word)] = word;
    }
    intern_free(&seen);
    sort_array(words, count, sizeof *words, slice_compare_indirect);

    fixture_file_t written = fixture_file_new();
    dictionary_writer_t *writer = dictionary_writer_new(written.writer);
    for (size_t i = 0; i < count; i++) {
        dictionary_writer_add(writer, words[i], words[count - 1 - i]);
    }
    dictionary_writer_finish(&writer, written.writer, "words", SLICE("f"));
    fixture_file_finish(&written);
    file_t *file;
    assert_ok(file_open(&file, written.fd, "test", written.stamp, &err));
    dictionary_t dictionary = dictionary_open(file, "words", SLICE("f"));

    dictionary_cursor_t walker = dictionary_at(&dictionary, 0);
    for (size_t i = 0; i <= count; i++, dictionary_next(&walker)) {
        dictionary_cursor_t cursor = dictionary_at(&dictionary, i);
        assert_on(&cursor, words, count, i);
        assert_on(&walker, words, count, i);
    }
    for (int i = 0; i < 1000; i++) {
        slice_t word = random_word(random);
        size_t first = 0;
        while (first < count && slice_compare(words[first], word) < 0) {
            first++;
        }
        dictionary_cursor_t cursor;
        assert_int_equal(dictionary_find(&dictionary, word, &cursor),
                         first < count && slice_equal(words[first], word));
        assert_on(&cursor, words, count, first);
        size_t end = first;
        while (end < count && slice_starts_with(words[end], word)) {
            end++;
        }
        assert_int_equal(dictionary_prefix_end(&cursor, word), end);
        size_t from = random_below(random, (uint32_t)count + 1);
        cursor = dictionary_at(&dictionary, from);
        dictionary_advance(&cursor, word);
        assert_on(&cursor, words, count, MAXIMUM(from, first));
    }
    assert_ok(file_check(file, &err));
    file_destroy(&file);
    fixture_file_close(&written);
}

static void a_dictionary_agrees_with_a_sorted_array(void **state) {
    (void)state;
    const size_t counts[] = {0, 1, 15, 16, 17, 32, 100, 1000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        random_t random = test_random(i);
        check_dictionary(&random, counts[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_dictionary_agrees_with_a_sorted_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
