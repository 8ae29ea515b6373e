/* The form in which a summary travels, as varints: the total; the strings; and then for each
 * aggregation in preorder, its figure in each group of its parent, and its own groups.
 *
 * The sender's numbers for strings and groups mean nothing to the receiver, which maps each to its
 * own as it reads. A record would cost a value_t for each of what may be millions of numbers. */
#include "core/base/bits.h"
#include "core/search/aggregate/state.h"

typedef LIST(uint32_t) numbers_t;

typedef struct {
    summary_t *summary;
    slice_t bytes;
    numbers_t strings;
    numbers_t *groups; /* for each item of the tree */
} folder_t;

static void append_state(buffer_t *out, const aggregation_state_t *state,
                         const aggregation_t *aggregation) {
    for (size_t i = 0; i < state->accumulators.count; i++) {
        const accumulator_t *accumulator = &state->accumulators.items[i];
        varint_append(out, accumulator->count);
        if (accumulator->count && aggregation_has_sum(aggregation)) {
            exact_sum_append(out, &accumulator->sum);
        } else if (accumulator->count && aggregation_has_extreme(aggregation)) {
            varint_append(out, accumulator->cell);
        }
    }
    varint_append(out, state->groups.list.count);
    for (size_t i = 0; i < state->groups.list.count; i++) {
        const group_t *group = &state->groups.list.items[i];
        varint_append(out, group->parent);
        varint_append(out, group->key);
        varint_append(out, group->count);
    }
}

void summary_append(buffer_t *out, summary_t *summary) {
    varint_append(out, summary->total);
    varint_append(out, intern_count(&summary->strings));
    for (uint32_t i = 0; i < intern_count(&summary->strings); i++) {
        sized_append(out, intern_key(&summary->strings, i));
    }
    for (size_t node = 1; node < summary->tree.count; node++) {
        append_state(out, &summary->states[node], &summary->tree.items[node]);
    }
}

/* Each of these is false if the bytes are malformed, or the summary is full. */

static bool fold_strings(folder_t *folder) {
    uint64_t count;
    if (!varint_take(&folder->bytes, &count)) {
        return false;
    }
    while (folder->strings.count < count) {
        slice_t string;
        if (!sized_take(&folder->bytes, &string) || summary_is_full(folder->summary)) {
            return false;
        }
        list_push(&folder->strings, summary_add_string(folder->summary, string));
    }
    return true;
}

static bool fold_accumulator(folder_t *folder, accumulator_t *accumulator,
                             const aggregation_t *aggregation) {
    uint64_t count;
    bool sound = varint_take(&folder->bytes, &count);
    if (sound && count && aggregation_has_sum(aggregation)) {
        size_t bytes_before = exact_sum_bytes(&accumulator->sum);
        sound = exact_sum_merge(&accumulator->sum, &folder->bytes);
        folder->summary->held_bytes += exact_sum_bytes(&accumulator->sum) - bytes_before;
    } else if (sound && count && aggregation_has_extreme(aggregation)) {
        uint64_t cell;
        sound = varint_take(&folder->bytes, &cell);
        accumulator_add_extreme(accumulator, aggregation->op, cell);
    }
    accumulator->count += count;
    return sound && !summary_is_full(folder->summary);
}

/* Takes one of the sender's numbers, and gives ours. */
static bool take_number(folder_t *folder, const numbers_t *ours, uint64_t *number) {
    if (!varint_take(&folder->bytes, number) || *number >= ours->count) {
        return false;
    }
    *number = ours->items[*number];
    return true;
}

static bool fold_group(folder_t *folder, size_t node) {
    summary_t *summary = folder->summary;
    uint64_t parent;
    uint64_t key;
    uint64_t count;
    if (!take_number(folder, &folder->groups[summary->tree.items[node].parent], &parent) ||
        !(summary->states[node].has_strings ? take_number(folder, &folder->strings, &key)
                                            : varint_take(&folder->bytes, &key)) ||
        !varint_take(&folder->bytes, &count)) {
        return false;
    }
    list_push(&folder->groups[node],
              summary_add_group(summary, node, (uint32_t)parent, key, count));
    return !summary_is_full(summary);
}

static bool fold_state(folder_t *folder, size_t node) {
    const aggregation_t *aggregation = &folder->summary->tree.items[node];
    const numbers_t *parents = &folder->groups[aggregation->parent];
    accumulator_t *accumulators = folder->summary->states[node].accumulators.items;
    bool sound = true;
    for (size_t i = 0; sound && i < parents->count; i++) {
        sound = fold_accumulator(folder, &accumulators[parents->items[i]], aggregation);
    }
    uint64_t count = 0;
    sound = sound && varint_take(&folder->bytes, &count);
    for (uint64_t i = 0; sound && i < count; i++) {
        sound = fold_group(folder, node);
    }
    return sound;
}

status_t summary_merge(summary_t *summary, slice_t bytes, failure_t *err) {
    folder_t folder = {.summary = summary,
                       .bytes = bytes,
                       .groups = zalloc_array(summary->tree.count, sizeof(numbers_t))};
    list_push(&folder.groups[0], 0);
    uint64_t total;
    bool sound = varint_take(&folder.bytes, &total) && fold_strings(&folder);
    summary->total += total;
    for (size_t node = 1; sound && node < summary->tree.count; node++) {
        sound = fold_state(&folder, node);
    }
    for (size_t node = 0; node < summary->tree.count; node++) {
        free(folder.groups[node].items);
    }
    free(folder.groups);
    free(folder.strings.items);
    TRY(summary_check(summary, err));
    if (!sound || folder.bytes.size) {
        return failure_set(err, STATUS_CORRUPT, "a shard's aggregations are malformed at byte %zu",
                           bytes.size - folder.bytes.size);
    }
    return STATUS_OK;
}
