/* The section has the layout of block_table.h.
 *
 * A block keeps each number as its distance from the block's least, in as few bytes as the greatest
 * needs, shifted up to fill them. A group of 128 numbers has all their first bytes together (a
 * plane), then all their second bytes, and so on. A comparison goes down the planes sixteen numbers
 * at a time, and stops once none is still tied: mostly after two, however wide the numbers are.
 * That is ByteSlice (Feng, Lo, Kao and Xu, 2015).
 *
 * We depart from it in the order within a plane. Number 8i + j is lane i of vector j, so that eight
 * comparisons stack up into the bytes of a bitset. That needs no instruction that gathers sign
 * bits, which NEON lacks. */
#include "core/segment/columns/planes.h"

#include "core/kernels/dispatch.h"
#include "core/segment/file/block_table.h"

enum {
    LANES = 16,
    GROUP = 8 * LANES,
    GROUP_WORDS = GROUP / 64,
    /* If a block overlaps more intervals than this, a binary search per number is quicker. */
    MOST_COMPARED = 128,
    /* Counting one number in a whole block takes as long as reading this many elements. */
    READS_PER_PASS = 8,
    MOST_PASSES = 128,
};

typedef uint8_t lanes_t __attribute__((vector_size(LANES)));
typedef uint64_t group_bits_t __attribute__((vector_size(LANES)));

typedef struct {
    unsigned width; /* in bytes */
    unsigned shift;
} coding_t;

static coding_t coding_of(const block_range_t *head) {
    unsigned bits = bit_width(head->most - head->least);
    return (coding_t){(bits + 7) / 8, -bits % 8};
}

static size_t place_in_plane(uint64_t index) {
    return index % 8 * LANES + index % GROUP / 8;
}

void block_bits_set(block_bits_t *bits, uint64_t first, uint64_t end) {
    end = MINIMUM(end, (uint64_t)PLANES_BLOCK);
    for (; first < end; first = (first | 63) + 1) {
        uint64_t run = end - first < 64 ? ((uint64_t)1 << (end - first)) - 1 : UINT64_MAX;
        bits->words[first / 64] |= run << first % 64;
    }
}

/* How many intervals lie wholly below the number. */
static size_t count_below(intervals_t intervals, uint64_t number) {
    size_t below = 0;
    for (size_t left = intervals.count + 1; left > 1; left -= left / 2) {
        below += intervals.items[below + left / 2 - 1].most < number ? left / 2 : 0;
    }
    return below;
}

intervals_t intervals_overlapping(intervals_t intervals, uint64_t least, uint64_t most) {
    size_t first = count_below(intervals, least);
    size_t end = count_below(intervals, most);
    end += end < intervals.count && intervals.items[end].least <= most;
    return first < end ? (intervals_t){intervals.items + first, end - first} : (intervals_t){0};
}

bool intervals_contain(intervals_t intervals, uint64_t number) {
    size_t at = count_below(intervals, number);
    return at < intervals.count && intervals.items[at].least <= number;
}

planes_t planes_open(const file_t *file, const char *kind, slice_t field) {
    planes_t planes = {.section = file_section(file, kind, field)};
    planes.count = block_table_open(&planes.section, PLANES_BLOCK, sizeof(block_range_t),
                                    sizeof(uint64_t), &planes.table_offset);
    return planes;
}

static const block_range_t *head_of(const planes_t *planes, uint64_t index) {
    if (index >= planes->count) {
        section_damaged(&planes->section, "an index is past the end of its column");
        return NULL;
    }
    uint64_t offset = planes->table_offset + index / PLANES_BLOCK * sizeof(block_range_t);
    return section_read(&planes->section, offset, sizeof(block_range_t));
}

static uint64_t decode(const uint8_t *group, coding_t coding, uint64_t index) {
    uint64_t code = 0;
    for (unsigned plane = 0; plane < coding.width; plane++) {
        code = code << 8 | group[plane * GROUP + place_in_plane(index)];
    }
    return code >> coding.shift;
}

uint64_t planes_get(const planes_t *planes, uint64_t index) {
    const block_range_t *head = head_of(planes, index);
    if (!head) {
        return 0;
    }
    coding_t coding = coding_of(head);
    uint64_t size = coding.width * GROUP;
    const uint8_t *group =
        section_read(&planes->section, head->offset + index % PLANES_BLOCK / GROUP * size, size);
    return group ? head->least + decode(group, coding, index) : 0;
}

static lanes_t load_lanes(const uint8_t *plane, unsigned vector) {
    lanes_t bytes;
    memcpy(&bytes, plane + vector * LANES, LANES);
    return bytes;
}

static bool any(group_bits_t bits) {
    return bits[0] | bits[1];
}

typedef struct {
    group_bits_t less;
    group_bits_t equal;
} group_order_t;

/* Compares the `wanted` numbers of a group with the block's least plus `distance`. */
static inline group_order_t compare(const uint8_t *group, coding_t coding, uint64_t distance,
                                    group_bits_t wanted) {
    uint64_t code = distance << coding.shift;
    group_order_t order = {.equal = wanted};
    for (unsigned plane = coding.width; plane-- && any(order.equal); group += GROUP) {
        lanes_t pivot = (lanes_t){0} + (uint8_t)(code >> 8 * plane);
        lanes_t not_less = {0};
        lanes_t equal = {0};
        for (unsigned vector = 8; vector--;) {
            lanes_t bytes = load_lanes(group, vector);
            /* A lane in which a comparison holds is -1. */
            not_less = not_less + not_less - (lanes_t)(bytes >= pivot);
            equal = equal + equal - (lanes_t)(bytes == pivot);
        }
        order.less |= order.equal & ~(group_bits_t)not_less;
        order.equal &= (group_bits_t)equal;
    }
    return order;
}

static group_bits_t within(const uint8_t *group, const block_range_t *head, coding_t coding,
                           interval_t interval, group_bits_t wanted) {
    if (interval.least == interval.most) {
        return compare(group, coding, interval.least - head->least, wanted).equal;
    }
    if (interval.least > head->least) {
        wanted &= ~compare(group, coding, interval.least - head->least, wanted).less;
    }
    if (interval.most < head->most) {
        wanted = compare(group, coding, interval.most + 1 - head->least, wanted).less;
    }
    return wanted;
}

/* The fast path for a list of single values, in a block of one or two planes. It ORs all their
 * comparisons, and forms the bitset only once. Intervals of more than one value are ignored. */
static inline group_bits_t among_singles(const uint8_t *group, const block_range_t *head,
                                         coding_t coding, intervals_t intervals) {
    lanes_t found[8] = {0};
    for (const interval_t *one = intervals.items; one < intervals.items + intervals.count; one++) {
        uint64_t code = (one->least - head->least) << coding.shift;
        lanes_t low = (lanes_t){0} + (uint8_t)code;
        lanes_t high = (lanes_t){0} + (uint8_t)(code >> 8);
        if (one->least == one->most && coding.width == 1) {
            for (unsigned i = 0; i < 8; i++) {
                found[i] |= (lanes_t)(load_lanes(group, i) == low);
            }
        } else if (one->least == one->most) {
            for (unsigned i = 0; i < 8; i++) {
                found[i] |= (lanes_t)((load_lanes(group, i) == high) &
                                      (load_lanes(group + GROUP, i) == low));
            }
        }
    }
    lanes_t stacked = {0};
    for (unsigned i = 8; i--;) {
        stacked = stacked + stacked - found[i];
    }
    return (group_bits_t)stacked;
}

static group_bits_t match_group(const uint8_t *group, const block_range_t *head, coding_t coding,
                                intervals_t intervals, group_bits_t wanted) {
    group_bits_t found = {0};
    if (intervals.count <= MOST_COMPARED) {
        bool narrow = coding.width <= 2;
        bool singles = false;
        for (size_t i = 0; i < intervals.count; i++) {
            if (narrow && intervals.items[i].least == intervals.items[i].most) {
                singles = true;
            } else {
                found |= within(group, head, coding, intervals.items[i], wanted);
            }
        }
        return singles ? found | (wanted & among_singles(group, head, coding, intervals)) : found;
    }
    for (unsigned word = 0; word < GROUP_WORDS; word++) {
        for (uint64_t rest = wanted[word]; rest; rest &= rest - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(rest);
            uint64_t number = head->least + decode(group, coding, 64 * word + bit);
            found[word] |= (uint64_t)intervals_contain(intervals, number) << bit;
        }
    }
    return found;
}

/* Of wide numbers, a comparison reads too little of each group for the CPU to see a stream. */
static void prefetch_high_planes(const uint8_t *bytes, uint64_t groups, uint64_t group_bytes) {
    for (uint64_t group = 0; group < groups; group++, bytes += group_bytes) {
        for (size_t offset = 0; offset <= 2 * (size_t)GROUP; offset += 64) {
            __builtin_prefetch(bytes + offset);
        }
    }
}

void planes_match(const planes_t *planes, uint64_t block, intervals_t intervals,
                  block_bits_t *bits) {
    const block_range_t *head = block_bits_any(bits) ? head_of(planes, block * PLANES_BLOCK) : NULL;
    intervals = head ? intervals_overlapping(intervals, head->least, head->most) : (intervals_t){0};
    if (intervals.count == 0) {
        *bits = (block_bits_t){0};
        return;
    }
    if (intervals.items->least <= head->least && intervals.items->most >= head->most) {
        return;
    }
    coding_t coding = coding_of(head);
    uint64_t count = MINIMUM(planes->count - block * PLANES_BLOCK, (uint64_t)PLANES_BLOCK);
    uint64_t groups = divide_up(count, GROUP);
    uint64_t group_bytes = coding.width * GROUP;
    const uint8_t *bytes = section_read(&planes->section, head->offset, groups * group_bytes);
    if (bytes && coding.width > 2) {
        prefetch_high_planes(bytes, groups, group_bytes);
    }
    for (uint64_t group = 0; bytes && group < groups; group++) {
        group_bits_t wanted;
        memcpy(&wanted, bits->words + group * GROUP_WORDS, sizeof wanted);
        wanted = match_group(bytes + group * group_bytes, head, coding, intervals, wanted);
        memcpy(bits->words + group * GROUP_WORDS, &wanted, sizeof wanted);
    }
}

/* A block's stored bytes. */
typedef struct {
    const uint8_t *bytes;
    uint64_t groups;
    coding_t coding;
    uint64_t least;
    uint64_t range; /* the greatest number's distance from the least */
} block_t;

static uint32_t sum_of_lanes(lanes_t lanes) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < LANES; i++) {
        sum += lanes[i];
    }
    return sum;
}

/* For a block of one plane and at most MOST_PASSES numbers: compares it with each in turn. Its
 * codes are shifted by a bit or more, so an odd byte can stand for an element that is not chosen.
 */
static void count_by_passes(const block_t *block, const block_bits_t *chosen, uint32_t *counts) {
    lanes_t codes[PLANES_BLOCK / LANES];
    for (size_t group = 0; group < block->groups; group++) {
        lanes_t bits = load_lanes((const uint8_t *)chosen->words, (unsigned)group);
        for (unsigned i = 0; i < 8; i++) {
            codes[8 * group + i] = load_lanes(block->bytes + group * GROUP, i) |
                                   (lanes_t)((bits & (uint8_t)(1 << i)) == 0);
        }
    }
    for (uint64_t distance = 0; distance <= block->range; distance++) {
        lanes_t code = (lanes_t){0} + (uint8_t)(distance << block->coding.shift);
        lanes_t found = {0};
        for (const lanes_t *group = codes; group < codes + 8 * block->groups; group += 8) {
            lanes_t equal = {0};
            for (unsigned i = 0; i < 8; i++) {
                equal += (lanes_t)(group[i] == code);
            }
            found -= equal;
        }
        counts[distance] = sum_of_lanes(found);
    }
}

static void count_by_reads(const block_t *block, const block_bits_t *chosen, uint32_t *counts) {
    uint32_t indexes[PLANES_BLOCK + BITS_PADDING];
    size_t count = kernels_current()->list_bits(chosen->words, PLANES_BLOCK_WORDS, 0, indexes);
    coding_t coding = {1, block->coding.shift};
    for (size_t i = 0; i < count; i++) {
        counts[decode(block->bytes + indexes[i] / GROUP * GROUP, coding, indexes[i])]++;
    }
}

/* For a block of one plane. */
static size_t tally_by_number(const block_t *block, const block_bits_t *chosen, size_t count,
                              tally_t *tallies) {
    uint32_t counts[UINT8_MAX + 1];
    if (block->range < MOST_PASSES && block->range * READS_PER_PASS < count) {
        count_by_passes(block, chosen, counts);
    } else {
        memset(counts, 0, (COUNT_OF(counts) >> block->coding.shift) * sizeof *counts);
        count_by_reads(block, chosen, counts);
    }
    size_t found = 0;
    for (uint64_t distance = 0; distance <= block->range; distance++) {
        tallies[found] = (tally_t){block->least + distance, counts[distance]};
        found += counts[distance] != 0;
    }
    return found;
}

static size_t tally_by_element(const block_t *block, const block_bits_t *chosen, tally_t *tallies) {
    uint32_t indexes[PLANES_BLOCK + BITS_PADDING];
    size_t count = kernels_current()->list_bits(chosen->words, PLANES_BLOCK_WORDS, 0, indexes);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *group = block->bytes + indexes[i] / GROUP * GROUP * block->coding.width;
        tallies[i] = (tally_t){block->least + decode(group, block->coding, indexes[i]), 1};
    }
    return count;
}

size_t planes_tally(const planes_t *planes, uint64_t block, const block_bits_t *chosen,
                    tally_t tallies[PLANES_BLOCK]) {
    size_t count = kernels_current()->count_bits(chosen->words, PLANES_BLOCK_WORDS);
    const block_range_t *head = count ? head_of(planes, block * PLANES_BLOCK) : NULL;
    if (!head) {
        return 0;
    }
    uint64_t size = MINIMUM(planes->count - block * PLANES_BLOCK, (uint64_t)PLANES_BLOCK);
    if (bitset_next(chosen->words, size, PLANES_BLOCK) < PLANES_BLOCK) {
        section_damaged(&planes->section, "an index is past the end of its column");
        return 0;
    }
    block_t stored = {NULL, divide_up(size, GROUP), coding_of(head), head->least,
                      head->most - head->least};
    if (stored.range == 0) {
        tallies[0] = (tally_t){head->least, (uint32_t)count};
        return 1;
    }
    stored.bytes =
        section_read(&planes->section, head->offset, stored.groups * stored.coding.width * GROUP);
    if (!stored.bytes) {
        return 0;
    }
    return stored.coding.width == 1 && stored.range < count
               ? tally_by_number(&stored, chosen, count, tallies)
               : tally_by_element(&stored, chosen, tallies);
}

struct planes_writer {
    block_spools_t spools;
    uint64_t numbers[PLANES_BLOCK];
};

planes_writer_t *planes_writer_new(const file_writer_t *file) {
    planes_writer_t *writer = zalloc(sizeof *writer);
    writer->spools = block_spools_new(file);
    return writer;
}

static void write_block(planes_writer_t *writer, size_t count) {
    block_range_t head = block_spools_add_range(&writer->spools, writer->numbers, count);
    coding_t coding = coding_of(&head);
    for (size_t first = 0; coding.width && first < count; first += GROUP) {
        uint8_t group[sizeof(uint64_t)][GROUP] = {0};
        for (size_t i = first; i < MINIMUM(first + GROUP, count); i++) {
            uint64_t code = (writer->numbers[i] - head.least) << coding.shift;
            for (unsigned plane = coding.width; plane--; code >>= 8) {
                group[plane][place_in_plane(i)] = (uint8_t)code;
            }
        }
        spool_append(writer->spools.blocks, group, coding.width * GROUP);
    }
}

void planes_writer_add(planes_writer_t *writer, uint64_t number) {
    writer->numbers[writer->spools.count++ % PLANES_BLOCK] = number;
    if (writer->spools.count % PLANES_BLOCK == 0) {
        write_block(writer, PLANES_BLOCK);
    }
}

void planes_writer_finish(planes_writer_t **writer, file_writer_t *file, const char *kind,
                          slice_t field) {
    planes_writer_t *self = *writer;
    if (self->spools.count % PLANES_BLOCK) {
        write_block(self, self->spools.count % PLANES_BLOCK);
    }
    block_spools_finish(&self->spools, file, kind, field);
    free(self);
    *writer = NULL;
}
