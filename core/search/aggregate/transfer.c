/* The form in which a summary travels, as varints: the total; the strings; and then for each
 * aggregation in preorder, its accumulator in each group of its parent, and its own groups.
 *
 * The sender's numbers for strings and groups mean nothing to the receiver, which maps each to its
 * own as it reads. A record would cost a value_t for each of what may be millions of numbers. */
#include "core/base/bits.h"
#include "core/search/aggregate/state.h"

typedef LIST(uint32_t) number_map_t;

typedef struct {
    summary_t *summary;
    slice_t bytes;
    number_map_t strings;
    number_map_t *groups; /* for each item of the tree */
} merger_t;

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

/* Each function below returns false if the bytes are malformed, or the summary is full. */

static bool merge_strings(merger_t *merger) {
    uint64_t count;
    if (!varint_take(&merger->bytes, &count)) {
        return false;
    }
    while (merger->strings.count < count) {
        slice_t string;
        if (!sized_take(&merger->bytes, &string) || summary_is_full(merger->summary)) {
            return false;
        }
        list_push(&merger->strings, summary_add_string(merger->summary, string));
    }
    return true;
}

static bool merge_accumulator(merger_t *merger, accumulator_t *accumulator,
                              const aggregation_t *aggregation) {
    uint64_t count;
    bool valid = varint_take(&merger->bytes, &count);
    if (valid && count && aggregation_has_sum(aggregation)) {
        size_t bytes_before = exact_sum_bytes(&accumulator->sum);
        valid = exact_sum_merge(&accumulator->sum, &merger->bytes);
        merger->summary->held_bytes += exact_sum_bytes(&accumulator->sum) - bytes_before;
    } else if (valid && count && aggregation_has_extreme(aggregation)) {
        uint64_t cell;
        valid = varint_take(&merger->bytes, &cell);
        accumulator_add_extreme(accumulator, aggregation->op, cell);
    }
    accumulator->count += count;
    return valid && !summary_is_full(merger->summary);
}

/* Reads the sender's number for a string or group, and maps it to the receiver's. */
static bool take_number(merger_t *merger, const number_map_t *ours, uint64_t *number) {
    if (!varint_take(&merger->bytes, number) || *number >= ours->count) {
        return false;
    }
    *number = ours->items[*number];
    return true;
}

static bool merge_group(merger_t *merger, size_t node) {
    summary_t *summary = merger->summary;
    uint64_t parent;
    uint64_t key;
    uint64_t count;
    if (!take_number(merger, &merger->groups[summary->tree.items[node].parent], &parent) ||
        !(summary->states[node].has_strings ? take_number(merger, &merger->strings, &key)
                                            : varint_take(&merger->bytes, &key)) ||
        !varint_take(&merger->bytes, &count)) {
        return false;
    }
    list_push(&merger->groups[node],
              summary_add_group(summary, node, (uint32_t)parent, key, count));
    return !summary_is_full(summary);
}

static bool merge_state(merger_t *merger, size_t node) {
    const aggregation_t *aggregation = &merger->summary->tree.items[node];
    const number_map_t *parents = &merger->groups[aggregation->parent];
    accumulator_t *accumulators = merger->summary->states[node].accumulators.items;
    bool valid = true;
    for (size_t i = 0; valid && i < parents->count; i++) {
        valid = merge_accumulator(merger, &accumulators[parents->items[i]], aggregation);
    }
    uint64_t count = 0;
    valid = valid && varint_take(&merger->bytes, &count);
    for (uint64_t i = 0; valid && i < count; i++) {
        valid = merge_group(merger, node);
    }
    return valid;
}

status_t summary_merge(summary_t *summary, slice_t bytes, failure_t *err) {
    merger_t merger = {.summary = summary,
                       .bytes = bytes,
                       .groups = zalloc_array(summary->tree.count, sizeof(number_map_t))};
    list_push(&merger.groups[0], 0);
    uint64_t total;
    bool valid = varint_take(&merger.bytes, &total) && merge_strings(&merger);
    summary->total += total;
    for (size_t node = 1; valid && node < summary->tree.count; node++) {
        valid = merge_state(&merger, node);
    }
    for (size_t node = 0; node < summary->tree.count; node++) {
        free(merger.groups[node].items);
    }
    free(merger.groups);
    free(merger.strings.items);
    TRY(summary_check(summary, err));
    if (!valid || merger.bytes.size) {
        return failure_set(err, STATUS_CORRUPT, "a shard's aggregations are malformed at byte %zu",
                           bytes.size - merger.bytes.size);
    }
    return STATUS_OK;
}
