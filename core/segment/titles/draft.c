#include "core/segment/titles/draft.h"

#include "core/base/bits.h"

void titles_draft_end_row(titles_draft_t *draft, title_signals_t signals) {
    assert(draft->words.list.count <= UINT32_MAX);
    list_push(&draft->word_ends, (uint32_t)draft->words.list.count);
    list_push(&draft->lengths, signals.length);
    list_push(&draft->log_popularities, load_u32(&signals.log_popularity));
    list_push(&draft->spelling_ends, draft->spellings.size);
}

static title_signals_t signals_of(const titles_draft_t *draft, uint32_t row) {
    title_signals_t signals = {.length = draft->lengths.items[row]};
    memcpy(&signals.log_popularity, &draft->log_popularities.items[row],
           sizeof signals.log_popularity);
    return signals;
}

static void write_list(file_writer_t *writer, list_kinds_t kinds, const titles_draft_t *draft,
                       const uint32_t *rows, size_t count) {
    packed_write(writer, kinds.rows, rows, count);
    file_writer_begin(writer, kinds.tree, SLICE(""));
    title_signals_t *nodes = zalloc_array(tree_nodes(count, 0) + 1, sizeof *nodes);
    for (unsigned level = 0; level <= title_list_root_level(count); level++) {
        size_t below = level ? tree_nodes(count, level - 1) : count;
        for (size_t i = 0; i < below; i++) {
            title_signals_t signals = level ? nodes[i] : signals_of(draft, rows[i]);
            title_signals_t best = i % RUN_ROWS ? nodes[i / RUN_ROWS] : signals;
            nodes[i / RUN_ROWS] =
                (title_signals_t){MAXIMUM(best.log_popularity, signals.log_popularity),
                                  MINIMUM(best.length, signals.length)};
        }
        file_writer_append(writer, nodes, tree_nodes(count, level) * sizeof *nodes);
    }
    free(nodes);
}

/* Writes the dictionary, and turns each occurrence's key into its ordinal there. */
static void write_keys(file_writer_t *writer, const char *kind, occurrences_t *keyed,
                       const uint32_t *sorted) {
    uint32_t *ordinals = zalloc_array(intern_count(&keyed->keys) + (size_t)1, sizeof *ordinals);
    dictionary_writer_t *dictionary = dictionary_writer_new(writer);
    for (uint32_t ordinal = 0; ordinal < intern_count(&keyed->keys); ordinal++) {
        dictionary_writer_add(dictionary, intern_key(&keyed->keys, sorted[ordinal]), (slice_t){0});
        ordinals[sorted[ordinal]] = ordinal;
    }
    dictionary_writer_finish(&dictionary, writer, kind, SLICE(""));
    for (size_t i = 0; i < keyed->list.count; i++) {
        keyed->list.items[i].key = ordinals[keyed->list.items[i].key];
    }
    free(ordinals);
}

/* Groups the rows by key with a counting sort, and drops a key's repeated rows. */
static void write_rows(file_writer_t *writer, list_kinds_t kinds, const titles_draft_t *draft,
                       const occurrences_t *keyed) {
    const struct occurrence *list = keyed->list.items;
    size_t keys = intern_count(&keyed->keys);
    uint32_t *starts = zalloc_array(keys + 2, sizeof *starts);
    uint32_t *rows = zalloc_array(keyed->list.count + 1, sizeof *rows);
    for (size_t i = 0; i < keyed->list.count; i++) {
        starts[list[i].key + 2]++;
    }
    for (size_t key = 0; key < keys; key++) {
        starts[key + 2] += starts[key + 1];
    }
    for (size_t i = 0; i < keyed->list.count; i++) {
        rows[starts[list[i].key + 1]++] = list[i].row;
    }
    uint32_t kept = 0;
    for (size_t key = 0, next = 0; key < keys; key++) {
        for (starts[key] = kept; next < starts[key + 1]; next++) {
            if (kept == starts[key] || rows[next] != rows[kept - 1]) {
                rows[kept++] = rows[next];
            }
        }
    }
    starts[keys] = kept;
    packed_write(writer, kinds.starts, starts, keys ? keys + 1 : 0);
    write_list(writer, kinds, draft, rows, kept);
    free(rows);
    free(starts);
}

static int compare_titles(const void *left, const void *right, void *context) {
    const titles_draft_t *draft = context;
    const uint32_t *ends = draft->word_ends.items;
    const struct occurrence *words = draft->words.list.items;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    uint32_t i = a ? ends[a - 1] : 0;
    uint32_t j = b ? ends[b - 1] : 0;
    for (; i < ends[a] && j < ends[b]; i++, j++) {
        if (words[i].key != words[j].key) {
            return COMPARE(words[i].key, words[j].key);
        }
    }
    int order = COMPARE(ends[a] - i, ends[b] - j);
    return order ? order : COMPARE(a, b);
}

static void write_sorted(file_writer_t *writer, titles_draft_t *draft, uint32_list_t titled) {
    qsort_r(titled.items, titled.count, sizeof *titled.items, compare_titles, draft);
    write_list(writer, TITLES_SORTED, draft, titled.items, titled.count);
    packed_writer_t *starts = packed_writer_new(writer);
    for (size_t key = 0, at = 0; key <= intern_count(&draft->words.keys); key++) {
        for (; at < titled.count; at++) {
            uint32_t row = titled.items[at];
            uint32_t first = row ? draft->word_ends.items[row - 1] : 0;
            if (first < draft->word_ends.items[row] && draft->words.list.items[first].key >= key) {
                break;
            }
        }
        packed_writer_add(starts, at);
    }
    packed_writer_finish(&starts, writer, TITLES_SORTED.starts, SLICE(""));
}

static void write_each_row(file_writer_t *writer, const titles_draft_t *draft) {
    size_t rows = draft->lengths.count;
    packed_write(writer, TITLES_WORD_ENDS, draft->word_ends.items, rows);
    packed_write(writer, TITLES_LENGTHS, draft->lengths.items, rows);
    packed_write(writer, TITLES_LOG_POPULARITIES, draft->log_popularities.items, rows);
    packed_writer_t *ordinals = packed_writer_new(writer);
    for (size_t i = 0; i < draft->words.list.count; i++) {
        packed_writer_add(ordinals, draft->words.list.items[i].key);
    }
    packed_writer_finish(&ordinals, writer, TITLES_ORDINALS, SLICE(""));
    blobs_writer_t spellings = blobs_begin(writer, TITLES_SPELLINGS);
    for (size_t row = 0, start = 0; row < rows; start = draft->spelling_ends.items[row++]) {
        slice_t all = {draft->spellings.data, draft->spelling_ends.items[row]};
        blobs_add(&spellings, slice_from(all, start));
    }
    blobs_finish(&spellings);
}

static void write_sections(file_writer_t *writer, titles_draft_t *draft, uint32_list_t titled) {
    uint32_t *sorted = intern_sorted(&draft->words.keys);
    write_keys(writer, TITLES_WORDS.keys, &draft->words, sorted);
    write_rows(writer, TITLES_WORDS, draft, &draft->words);
    variants_write(writer, &draft->words.keys, sorted);
    free(sorted);

    sorted = intern_sorted(&draft->aliases.keys);
    write_keys(writer, TITLES_ALIASES.keys, &draft->aliases, sorted);
    write_rows(writer, TITLES_ALIASES, draft, &draft->aliases);
    free(sorted);

    write_sorted(writer, draft, titled);
    write_each_row(writer, draft);
}

void titles_draft_finish(titles_draft_t *draft, file_writer_t *writer) {
    uint32_list_t titled = {0};
    for (uint32_t row = 0; row < draft->lengths.count; row++) {
        if (draft->lengths.items[row]) {
            list_push(&titled, row);
        }
    }
    if (titled.count) {
        write_sections(writer, draft, titled);
    }
    free(titled.items);
    intern_free(&draft->words.keys);
    intern_free(&draft->aliases.keys);
    free(draft->words.list.items);
    free(draft->aliases.list.items);
    free(draft->word_ends.items);
    free(draft->lengths.items);
    free(draft->log_popularities.items);
    free(draft->spelling_ends.items);
    buffer_free(&draft->spellings);
}
