/* A *head* is a word's first seven letters, or first five or four: the shorter heads serve prefix
 * matches. Each *variant* (a head with letters deleted) is hashed to a bucket, which gets the
 * ordinal of the first word with that head, and two more bits of the hash. No variant is stored, so
 * whatever is found is checked.
 *
 * The pairs of bucket and ordinal ascend, and are stored in Elias and Fano's code. There are as
 * many buckets as pairs, each a one bit for each of its ordinals and then a zero. */
#include "core/segment/titles/variants.h"

#include "core/base/bits.h"
#include "core/base/hash.h"

static const char BUCKETS[] = "titles.variant_buckets";
static const char SAMPLES[] = "titles.variant_samples";
static const char ORDINALS[] = "titles.variant_words";

enum {
    SAMPLED_BUCKETS = 256,
    TAGS = 4,
    MOST_VARIANTS = 1 + TYPO_HEAD + TYPO_HEAD * (TYPO_HEAD - 1) / 2
};

/* A typed prefix of six letters needs no head: its variants are among those of seven letters. */
static const size_t HEADS[] = {TYPO_HEAD, 5, TYPO_SHORTEST_START};

typedef struct {
    size_t head;
    size_t count;
    uint32_t hashes[MOST_VARIANTS];
} hashes_t;

/* Hashes the variants with deletions from `from` on. Deleting either of two equal neighbours gives
 * the same variant, so it deletes only the first. */
static void add_variants(hashes_t *out, const uint32_t *letters, size_t count, size_t from,
                         unsigned deletions) {
    if (out->head == TYPO_HEAD || count < out->head) {
        out->hashes[out->count++] = (uint32_t)hash_seeded(
            (slice_t){(const char *)letters, count * sizeof *letters}, out->head);
    }
    for (size_t gone = from; deletions && gone < count; gone++) {
        if (gone == from || letters[gone] != letters[gone - 1]) {
            uint32_t rest[TYPO_HEAD];
            for (size_t i = 0; i + 1 < count; i++) {
                rest[i] = letters[i + (i >= gone)];
            }
            add_variants(out, rest, count - 1, gone, deletions - 1);
        }
    }
}

static hashes_t hashes_of(const letters_t *word, size_t head) {
    hashes_t hashes = {.head = head};
    size_t count = MINIMUM(word->count, head);
    add_variants(&hashes, word->letters, count, 0, head == TYPO_HEAD ? typos_allowed(count) : 1);
    return hashes;
}

static bool has_head(const letters_t *word, size_t head) {
    return word->count >= (head == TYPO_HEAD ? TYPO_SHORTEST : head) && !word->has_digit;
}

static bool share_head(const letters_t *a, const letters_t *b, size_t head) {
    return a->count >= head && b->count >= head &&
           memcmp(a->letters, b->letters, head * sizeof *a->letters) == 0;
}

static uint64_t bucket_of(uint32_t hash, uint64_t buckets) {
    return hash * buckets >> 32;
}

typedef struct {
    uint32_t hash;
    uint32_t ordinal;
} pair_t;

typedef LIST(pair_t) pairs_t;

static pairs_t find_pairs(const intern_t *words, const uint32_t *sorted) {
    pairs_t pairs = {0};
    letters_t latest[COUNT_OF(HEADS)] = {0};
    for (uint32_t ordinal = 0; ordinal < intern_count(words); ordinal++) {
        letters_t word;
        letters_of(&word, intern_key(words, sorted[ordinal]));
        for (size_t i = 0; i < COUNT_OF(HEADS); i++) {
            if (!has_head(&word, HEADS[i]) || share_head(&word, &latest[i], HEADS[i])) {
                continue;
            }
            latest[i] = word;
            hashes_t hashes = hashes_of(&word, HEADS[i]);
            for (size_t j = 0; j < hashes.count; j++) {
                list_push(&pairs, (pair_t){hashes.hashes[j], ordinal});
            }
        }
    }
    assert(pairs.count <= UINT32_MAX && intern_count(words) <= UINT32_MAX / TAGS);
    return pairs;
}

/* `ends` has where each bucket's ordinals end. */
static void write_buckets(file_writer_t *writer, const uint32_t *ends, size_t count) {
    uint64_t *bits = zalloc_array(bitset_words(2 * count) + 1, sizeof *bits);
    packed_writer_t *samples = packed_writer_new(writer);
    for (size_t bucket = 0, pair = 0; bucket < count; bucket++) {
        if (bucket % SAMPLED_BUCKETS == 0) {
            packed_writer_add(samples, bucket + pair);
        }
        for (; pair < ends[bucket]; pair++) {
            bitset_set(bits, bucket + pair);
        }
    }
    packed_writer_finish(&samples, writer, SAMPLES, SLICE(""));
    file_writer_begin(writer, BUCKETS, SLICE(""));
    file_writer_append(writer, bits, bitset_words(2 * count) * sizeof *bits);
    free(bits);
}

void variants_write(file_writer_t *writer, const intern_t *words, const uint32_t *sorted) {
    pairs_t pairs = find_pairs(words, sorted);
    size_t count = pairs.count;
    uint32_t *places = zalloc_array(count + 1, sizeof *places);
    uint32_t *ordinals = zalloc_array(count + 1, sizeof *ordinals);
    for (size_t i = 0; i < count; i++) {
        places[bucket_of(pairs.items[i].hash, count) + 1]++;
    }
    for (size_t bucket = 0; bucket < count; bucket++) {
        places[bucket + 1] += places[bucket];
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&places[bucket_of(pairs.items[MINIMUM(i + 32, count - 1)].hash, count)]);
        __builtin_prefetch(
            &ordinals[places[bucket_of(pairs.items[MINIMUM(i + 16, count - 1)].hash, count)]]);
        ordinals[places[bucket_of(pairs.items[i].hash, count)]++] =
            pairs.items[i].ordinal * TAGS + pairs.items[i].hash % TAGS;
    }
    write_buckets(writer, places, count);
    packed_write(writer, ORDINALS, ordinals, count);
    free(ordinals);
    free(places);
    free(pairs.items);
}

variants_t variants_open(const file_t *file) {
    return (variants_t){file_section(file, BUCKETS, SLICE("")),
                        packed_open(file, SAMPLES, SLICE("")),
                        packed_open(file, ORDINALS, SLICE(""))};
}

/* The position of the `skipped`-th zero from `bit` on, counting from 0; 0 on damage. */
static uint64_t find_zero(const section_t *section, uint64_t bit, uint64_t skipped) {
    for (const void *word; (word = section_read(section, bit / 64 * 8, 8)); bit = (bit | 63) + 1) {
        uint64_t zeros = ~load_u64(word) >> bit % 64;
        uint64_t count = (uint64_t)__builtin_popcountll(zeros);
        if (count > skipped) {
            for (; skipped; skipped--) {
                zeros &= zeros - 1;
            }
            return bit + (uint64_t)__builtin_ctzll(zeros);
        }
        skipped -= count;
    }
    return 0;
}

typedef LIST(uint32_t) ordinals_t;

/* Each step runs over all the buckets before the next, so that their cache misses overlap. */
static void read_buckets(const variants_t *variants, const hashes_t *hashes, ordinals_t *found) {
    uint64_t buckets[MOST_VARIANTS];
    uint64_t starts[MOST_VARIANTS];
    for (size_t i = 0; i < hashes->count; i++) {
        buckets[i] = bucket_of(hashes->hashes[i], variants->ordinals.count);
        starts[i] = packed_get(&variants->samples, buckets[i] / SAMPLED_BUCKETS);
        section_prefetch(&variants->buckets, starts[i] / 8);
        section_prefetch(&variants->buckets, starts[i] / 8 + 2 * SAMPLED_BUCKETS / 8);
    }
    uint64_t ends[MOST_VARIANTS];
    for (size_t i = 0; i < hashes->count; i++) {
        uint64_t skipped = buckets[i] % SAMPLED_BUCKETS;
        uint64_t start =
            skipped ? find_zero(&variants->buckets, starts[i], skipped - 1) + 1 : starts[i];
        ends[i] =
            MINIMUM(find_zero(&variants->buckets, start, 0) - buckets[i], variants->ordinals.count);
        starts[i] = start - buckets[i];
        packed_prefetch(&variants->ordinals, starts[i]);
    }
    found->count = 0;
    for (size_t i = 0; i < hashes->count; i++) {
        for (uint64_t pair = starts[i]; pair < ends[i]; pair++) {
            uint64_t tagged = packed_get(&variants->ordinals, pair);
            if (tagged % TAGS == hashes->hashes[i] % TAGS) {
                list_push(found, (uint32_t)(tagged / TAGS));
            }
        }
    }
}

static int compare_ordinals(const void *a, const void *b) {
    return COMPARE(((const near_word_t *)a)->ordinal, ((const near_word_t *)b)->ordinal);
}

/* The bytes of a word's first `head` letters; none if it has fewer. */
static slice_t head_of(slice_t word, size_t head) {
    size_t size = 0;
    for (; size < word.size && (head || (word.data[size] & 0xc0) == 0x80); size++) {
        head -= (word.data[size] & 0xc0) != 0x80;
    }
    return (slice_t){word.data, head ? 0 : size};
}

/* Checks the word with each ordinal, and those after it that have its head. */
static void check_words(const dictionary_t *words, const typed_word_t *typed, size_t head,
                        ordinals_t found, near_words_t *near) {
    buffer_t first = {0};
    buffer_t buffer = {0};
    uint32_t checked[UINT8_MAX + 1] = {0}; /* ordinals plus one, to skip most repeats */
    for (size_t i = 0; i < found.count; i++) {
        if (checked[(uint8_t)found.items[i]] == found.items[i] + 1) {
            continue;
        }
        checked[(uint8_t)found.items[i]] = found.items[i] + 1;
        dictionary_cursor_t cursor = dictionary_at(words, found.items[i]);
        slice_t word = dictionary_word(&cursor, &first);
        slice_t start = head_of(word, head);
        while (!dictionary_done(&cursor) && slice_starts_with(word, start)) {
            closeness_t closeness = typos_closeness(typed, word);
            if (closeness.edits && closeness.edits != EDITS_TOO_MANY) {
                list_push(near, (near_word_t){(uint32_t)cursor.ordinal, closeness});
            }
            if (!start.size) {
                break;
            }
            dictionary_next(&cursor);
            word = dictionary_word(&cursor, &buffer);
        }
    }
    buffer_free(&first);
    buffer_free(&buffer);
}

void variants_find(const variants_t *variants, const dictionary_t *words, const typed_word_t *typed,
                   near_words_t *near) {
    ordinals_t found = {0};
    for (size_t i = 0; typed->allowed && variants->ordinals.count && i < COUNT_OF(HEADS); i++) {
        if (HEADS[i] == TYPO_HEAD || HEADS[i] == typed->letters.count) {
            hashes_t hashes = hashes_of(&typed->letters, HEADS[i]);
            read_buckets(variants, &hashes, &found);
            check_words(words, typed, HEADS[i], found, near);
        }
    }
    free(found.items);
    sort_array(near->items, near->count, sizeof *near->items, compare_ordinals);
    size_t kept = 0;
    for (size_t i = 0; i < near->count; i++) {
        if (kept == 0 || near->items[i].ordinal != near->items[kept - 1].ordinal) {
            near->items[kept++] = near->items[i];
        }
    }
    near->count = kept;
}
