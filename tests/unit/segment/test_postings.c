#include "core/segment/postings/postings_writer.h"
#include "tests/fixture/segments.h"

typedef struct {
    uint32_t row;
    uint32_t count;
    uint32_t length;
    uint32_t *positions;
} posting_t;

static void ascending_numbers_of_every_width_read_back(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (uint32_t round = 0; round < 33 * 8; round++) {
        uint32_t count = round % 2 ? BITPACK_BLOCK : 1 + random_below(&random, BITPACK_BLOCK);
        uint32_t leap_at = random_below(&random, count);
        uint32_t least = random_below(&random, 1000);
        uint32_t numbers[BITPACK_BLOCK];
        for (uint32_t i = 0; i < count; i++) {
            numbers[i] = least + i + (i >= leap_at ? (uint32_t)((1ULL << round / 8) * 3 / 4) : 0);
        }
        buffer_t bytes = {0};
        unsigned width = bitpack_append_ascending(&bytes, numbers, count, least);
        assert_int_equal(width, round / 8);
        assert_int_equal(bytes.size, bitpack_bytes(count, width));
        buffer_append(&bytes, (char[16]){0}, 16);
        uint32_t read[BITPACK_BLOCK];
        const uint8_t *packed = (const uint8_t *)bytes.data;
        assert_true(bitpack_read_ascending(packed, width, read, count, least));
        assert_memory_equal(read, numbers, count * sizeof *read);
        assert_false(count > 1 && bitpack_read_ascending(packed, width, read, count, UINT32_MAX));
        buffer_free(&bytes);
    }
}

static void packed_numbers_of_every_width_add_up(void **state) {
    (void)state;
    random_t random = test_random(2);
    for (uint32_t round = 0; round < 400; round++) {
        unsigned width = round % 10;
        uint32_t most = (1U << width) - 1;
        uint32_t numbers[BITPACK_BLOCK];
        uint32_t count = random_below(&random, BITPACK_BLOCK + 1);
        uint32_t first = random_below(&random, count + 1);
        uint64_t sum = 0;
        for (uint32_t i = 0; i < BITPACK_BLOCK; i++) {
            numbers[i] = round < 100 ? most : random_below(&random, most + 1);
            sum += i >= first && i < count ? numbers[i] : 0;
        }
        buffer_t bytes = {0};
        assert_int_equal(bitpack_append(&bytes, numbers, BITPACK_BLOCK, width), width);
        assert_int_equal(bitpack_sum((const uint8_t *)bytes.data, first, count, width), sum);
        buffer_free(&bytes);
    }
}

static length_norm_t random_norm(random_t *random) {
    return length_norm((double[]){1.2, 1.2, 0, 9}[random_below(random, 4)],
                       (double[]){0.75, 0.4, 0, 1}[random_below(random, 4)],
                       1 + random_unit(random) * (1 << random_below(random, 12)));
}

static void a_code_bounds_its_posting_under_any_statistics(void **state) {
    (void)state;
    random_t random = test_random(3);
    for (uint32_t round = 0; round < 2000; round++) {
        impact_coder_t coder = impact_coder(random_norm(&random));
        bool are_own = round % 2;
        length_norm_t norm = are_own ? coder.norm : random_norm(&random);
        double bounds[IMPACT_CODES];
        impact_code_bounds(coder.norm, norm, bounds);
        for (uint32_t i = 0; i < 100; i++) {
            uint32_t count = 1 + random_below(&random, 1U << random_below(&random, 10));
            uint32_t length = count + random_below(&random, 1U << random_below(&random, 16));
            double slack =
                bounds[impact_code(&coder, count, length)] - impact_of(norm, count, length);
            assert_true(slack >= -1e-15);
            assert_true(!are_own || slack < 0.14);
        }
    }
}

/* The rows lie below `rows`. */
static posting_t *random_list(random_t *random, uint32_t size, uint32_t rows) {
    posting_t *list = arena_array(test_arena(), posting_t, size);
    uint32_t spread = 1U << random_below(random, 20);
    spread = MINIMUM(spread, rows / (size + 1));
    uint32_t most_count = (uint32_t[]){1, 3, 40, 300}[random_below(random, size > 300 ? 3 : 4)];
    for (uint32_t i = 0, row = 0; i < size; i++) {
        row += random_below(random, spread);
        uint32_t count = 1 + random_below(random, most_count);
        /* Length grows with count, so that there are more impacts than room for them. */
        list[i] = (posting_t){row++, count, count * 300 + random_below(random, 400),
                              arena_array(test_arena(), uint32_t, count)};
        for (uint32_t j = 0, position = 0; j < count; j++) {
            position += random_below(random, spread);
            list[i].positions[j] = position++;
        }
    }
    return list;
}

static bool covers(const impacts_t *impacts, const posting_t *posting) {
    for (size_t i = 0; i < IMPACT_COUNT; i++) {
        if ((impacts->counts[i] >= posting->count || impacts->counts[i] == IMPACT_UNBOUNDED) &&
            impacts->lengths[i] <= posting->length) {
            return true;
        }
    }
    return false;
}

static const length_norm_t NORM = {0.3, 0.003};

static void assert_positions(positions_t positions, const posting_t *posting) {
    for (uint32_t i = 0; i < posting->count; i++) {
        assert_true(positions_next(&positions));
        assert_int_equal(positions.position, posting->positions[i]);
    }
    assert_false(positions_next(&positions));
}

static void assert_on(postings_t *postings, const posting_t *list, uint32_t at) {
    assert_int_equal(postings->row, list[at].row);
    assert_int_equal(postings_count(postings), list[at].count);
    assert_true(covers(&postings->impacts, &list[at]));
    assert_positions(postings_positions(postings), &list[at]);
}

/* Asks for some rows from a random place on, whether the list has them or not. */
static void look_up(postings_t *postings, const posting_t *list, uint32_t size, random_t *random) {
    enum { ASKED = 40 };
    impact_coder_t coder = impact_coder(NORM);
    uint32_t rows[ASKED];
    uint32_t expected[ASKED];
    size_t count = 0;
    uint32_t stride = 1U << random_below(random, 9);
    for (uint32_t at = random_below(random, size); at < size && count < ASKED;
         at += 1 + random_below(random, stride)) {
        bool misses =
            random_below(random, 2) && (at + 1 == size || list[at + 1].row > list[at].row + 1);
        rows[count] = list[at].row + misses;
        expected[count++] = misses ? ORDINAL_NONE : at;
    }
    uint32_t ordinals[ASKED];
    postings_locate(postings, rows, count, ordinals);
    assert_memory_equal(ordinals, expected, count * sizeof *ordinals);
    for (size_t i = 0; i < count; i++) {
        if (ordinals[i] != ORDINAL_NONE) {
            const posting_t *posting = &list[ordinals[i]];
            uint32_t found;
            postings_counts_of(postings, &ordinals[i], 1, &found);
            assert_int_equal(found, posting->count);
            assert_int_equal(nibble_at(postings->codes, ordinals[i]),
                             impact_code(&coder, posting->count, posting->length));
            assert_positions(postings_positions_of(postings, ordinals[i]), posting);
        }
    }
}

/* Goes on by up to `stride` rows at a time, aiming at a row or just past the one before it. */
static void walk(postings_t *postings, const posting_t *list, uint32_t size, uint32_t stride,
                 random_t *random) {
    for (uint32_t at = 0; at < size;) {
        assert_on(postings, list, at);
        uint32_t step = 1 + random_below(random, stride);
        at = MINIMUM(at + step, size);
        if (stride == 1) {
            postings_next(postings);
        } else {
            bool exactly = at < size && random_below(random, 2);
            postings_seek(postings, exactly ? list[at].row : list[at - 1].row + 1);
        }
    }
    assert_int_equal(postings->row, ROW_NONE);
    assert_int_equal(postings_seek(postings, ROW_NONE), ROW_NONE);
}

static void add_list(postings_batch_t *batch, uint8_t word, const posting_t *list, uint32_t size) {
    for (const posting_t *posting = list; posting < list + size; posting++) {
        uint32_t *gaps =
            postings_batch_add_row(batch, posting->row, posting->count, posting->length);
        for (uint32_t i = 0; i < posting->count; i++) {
            gaps[i] = posting->positions[i] - (i ? posting->positions[i - 1] + 1 : 0);
        }
    }
    postings_batch_end_word(batch, (slice_t){(const char *)&word, 1});
}

static void check_short_list(const postings_file_t *file, slice_t address) {
    postings_t postings;
    postings_open(&postings, file, address);
    short_list_t list;
    bool is_short = postings_read_short(file, address, &list);
    assert_int_equal(is_short, postings.documents && postings.documents <= SHORT_LIST_ROWS);
    for (uint32_t i = 0; is_short && i < postings.documents; i++, postings_next(&postings)) {
        assert_int_equal(list.rows[i], postings.row);
        assert_int_equal(list.counts[i], postings_count(&postings));
    }
}

/* Returns how many of the lists have a bitmap. */
static size_t check_lists(uint32_t rows) {
    static const uint32_t sizes[] = {0, 1, 6, 7, 127, 128, 129, 256, 257, 3000};
    enum { LISTS = 8 * COUNT_OF(sizes) };
    random_t random = test_random(1);
    field_t field = field_default(SLICE("f"), FIELD_TEXT);
    fixture_file_t written = fixture_file_new();
    dictionary_writer_t *words = dictionary_writer_new(written.writer);
    postings_writer_t *writer = postings_writer_new(written.writer, field.name, words);
    const posting_t *lists[LISTS];
    for (size_t i = 0; i < LISTS;) {
        postings_batch_t *batch =
            postings_batch_new(&field, rows, NORM, file_writer_scratch(written.writer));
        do {
            uint32_t size = sizes[i % COUNT_OF(sizes)];
            lists[i] = random_list(&random, size, rows);
            add_list(batch, (uint8_t)i, lists[i], size);
        } while (++i < LISTS && random_below(&random, 8));
        postings_batch_close(batch);
        postings_writer_add(writer, &batch);
    }
    postings_writer_finish(&writer);
    dictionary_writer_finish(&words, written.writer, "words", field.name);
    fixture_file_finish(&written);

    file_t *file;
    assert_ok(file_open(&file, written.fd, "test", written.stamp, &err));
    postings_file_t all = postings_file_open(file, field.name, rows);
    dictionary_t dictionary = dictionary_open(file, "words", field.name);
    size_t bitmaps = 0;
    for (size_t i = 0; i < LISTS; i++) {
        uint32_t size = sizes[i % COUNT_OF(sizes)];
        dictionary_cursor_t word;
        bool found = dictionary_find(&dictionary, (slice_t){&(char){(char)i}, 1}, &word);
        slice_t address = found ? word.payload : (slice_t){0};
        assert_int_equal(postings_documents(&all, address), size);
        check_short_list(&all, address);
        for (uint32_t stride = 1; stride < 5000; stride *= 4) {
            postings_t postings;
            postings_open(&postings, &all, address);
            walk(&postings, lists[i], size, stride, &random);
            for (int round = 0; round < 3 && size; round++) {
                look_up(&postings, lists[i], size, &random);
            }
            bitmaps += stride == 1 && postings.bitmap.words;
        }
    }
    assert_ok(file_check(file, &err));
    file_destroy(&file);
    fixture_file_close(&written);
    return bitmaps;
}

static void postings_agree_with_plain_arrays(void **state) {
    (void)state;
    assert_int_equal(check_lists(ROW_NONE), 0);
}

static void so_do_those_of_common_words(void **state) {
    (void)state;
    assert_int_equal(check_lists(4100), 4 * 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ascending_numbers_of_every_width_read_back),
        cmocka_unit_test(packed_numbers_of_every_width_add_up),
        cmocka_unit_test(a_code_bounds_its_posting_under_any_statistics),
        cmocka_unit_test(postings_agree_with_plain_arrays),
        cmocka_unit_test(so_do_those_of_common_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
