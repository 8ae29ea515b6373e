/* A block is *swept*: some parts of all its vectors are multiplied, whatever the masks admit and
 * the earlier parts show, since that is several times as quick for each vector as picking them out.
 * A query sweeps a further part once so many vectors survive that picking would cost more. */
#include "core/search/vector/shared_scan.h"

enum {
    BLOCK_BYTES = 1 << 20, /* of the parts that are swept, which keeps a step short */
    BLOCKS_A_TRIAL = 32,
};

/* The share of a block's vectors from which sweeping is cheaper: alone, and with other queries. */
static const double SWEPT_SHARE = 0.5;
static const double SHARED_SWEPT_SHARE = 0.2;

void shared_scan_join(shared_scan_t *self, scan_member_t *member) {
    self->scratch = self->scratch ? self->scratch : zalloc(sizeof *self->scratch);
    member->next = self->members;
    self->members = member;
}

void shared_scan_leave(shared_scan_t *self, scan_member_t *member) {
    scan_member_t **link = &self->members;
    while (*link != member) {
        link = &(*link)->next;
    }
    *link = member->next;
}

void shared_scan_free(shared_scan_t *self) {
    if (self->scratch) {
        backlog_free_spares(self->scratch);
    }
    free(self->scratch);
    buffer_free(&self->widened);
}

static vector_span_t *rows_of(const scan_member_t *member) {
    return member->span_count ? &member->refiner->spans[*member->spans] : NULL;
}

const vector_span_t *shared_scan_find_peer(const shared_scan_t *self, const vector_span_t *rows) {
    for (const scan_member_t *member = self->members; member; member = member->next) {
        if (member->span_count && vector_span_same_rows(rows_of(member), rows)) {
            return rows_of(member);
        }
    }
    return NULL;
}

typedef struct {
    scan_member_t *members[MOST_SHARED_QUERIES]; /* those that sweep the most parts come first */
    size_t count;
    vector_range_t range; /* whole tiles, or a piece of one */
    uint64_t admitted[MOST_SHARED_QUERIES][BLOCK_TILES];
    size_t admitted_counts[MOST_SHARED_QUERIES];
} shared_block_t;

/* The cutoff rises, so a member tries one part less from time to time, and often at first. */
static void add_member(shared_block_t *block, scan_member_t *member) {
    size_t blocks = member->blocks++;
    bool is_trial = !(blocks & (blocks - 1)) || blocks % BLOCKS_A_TRIAL == 0;
    member->swept_parts -= member->swept_parts && is_trial;
    member->swept_parts =
        MAXIMUM(MINIMUM(member->swept_parts, rows_of(member)->probe->part_count), (size_t)1);
    size_t place = block->count++;
    for (; place && block->members[place - 1]->swept_parts < member->swept_parts; place--) {
        block->members[place] = block->members[place - 1];
    }
    block->members[place] = member;
    block->range.end = MINIMUM(block->range.end, rows_of(member)->unlisted.end);
}

static size_t most_vectors(const shared_block_t *block) {
    const part_query_t *parts = rows_of(block->members[0])->probe->parts;
    size_t units = parts[0].units;
    for (size_t i = 1; i < block->members[0]->swept_parts; i++) {
        units += parts[i].units;
    }
    return MINIMUM(BLOCK_BYTES / (units * UNIT_BYTES), (size_t)BLOCK_VECTORS);
}

static void plan_block(shared_block_t *block, const shared_scan_t *self, scan_member_t *leader) {
    const vector_span_t *rows = rows_of(leader);
    block->count = 0;
    block->range = rows->unlisted;
    add_member(block, leader);
    for (scan_member_t *member = self->members; member && block->count < MOST_SHARED_QUERIES;
         member = member->next) {
        if (member != leader && member->span_count &&
            rows_of(member)->unlisted.first == block->range.first &&
            vector_span_same_rows(rows_of(member), rows)) {
            add_member(block, member);
        }
    }
    size_t count = block->range.end - block->range.first;
    if (block->range.first % TILE_VECTORS) {
        count = MINIMUM(count, (size_t)(TILE_VECTORS - block->range.first % TILE_VECTORS));
    } else if (count > TILE_VECTORS) {
        count = MINIMUM(count, most_vectors(block)) / TILE_VECTORS * TILE_VECTORS;
    }
    block->range.end = block->range.first + (uint32_t)count;
}

static size_t tiles_in(const shared_block_t *block) {
    return (block->range.end - block->range.first) / TILE_VECTORS;
}

static bool is_worth_sweeping(shared_block_t *block) {
    size_t admitted = 0;
    for (size_t i = 0; tiles_in(block) && i < block->count; i++) {
        admitted += block->admitted_counts[i] =
            vector_span_admit(rows_of(block->members[i]), tiles_in(block), block->admitted[i]);
    }
    return (double)admitted > SWEPT_SHARE * (block->range.end - block->range.first);
}

static bool read_run(code_run_t *run, const shared_block_t *block) {
    const vector_span_t *rows = rows_of(block->members[0]);
    size_t first = block->range.first;
    *run = (code_run_t){.first = block->range.first, .tiles = tiles_in(block)};
    for (size_t i = 0; i < block->members[0]->swept_parts; i++) {
        part_codes_t *part = &run->parts[i];
        /* The next block may not sweep the later parts. */
        vector_codes_request(&rows->codes, i, block->range,
                             i == 0 ? rows->unlisted.end : block->range.end);
        if (!vector_codes_read(&rows->codes, i, block->range, part)) {
            return false;
        }
        *part = (part_codes_t){part->codes + first * codec_stage_bytes(rows->codes.codec, i),
                               part->shapes + first, i == 0 ? part->offsets + first : NULL};
    }
    return true;
}

static void sweep_block(shared_scan_t *self, const shared_block_t *block) {
    code_run_t run;
    if (!read_run(&run, block)) {
        return;
    }
    sweep_query_t queries[MOST_SHARED_QUERIES];
    for (size_t i = 0; i < block->count; i++) {
        const scan_member_t *member = block->members[i];
        const vector_span_t *rows = rows_of(member);
        queries[i] =
            (sweep_query_t){rows->probe->parts, member->swept_parts, block->admitted[i],
                            vector_span_threshold(rows, member->refiner->collector->score_cutoff),
                            SHORTLIST_IN(self->scratch->streamed[i], 0)};
    }
    codec_sweep(rows_of(block->members[0])->codes.codec, &run, queries, block->count,
                &self->widened);
    size_t vectors = run.tiles * TILE_VECTORS;
    bool is_shared = block->count >= LEAST_SHARED_QUERIES;
    double share = is_shared ? SHARED_SWEPT_SHARE : SWEPT_SHARE;
    for (size_t i = 0; i < block->count; i++) {
        scan_member_t *member = block->members[i];
        rows_of(member)->span->work.compared += block->admitted_counts[i];
        for (size_t part = 0; part < member->swept_parts; part++) {
            vector_span_count_bytes(rows_of(member), part, vectors);
        }
        refiner_take(member->refiner, *member->spans, &queries[i].list, member->swept_parts,
                     is_shared);
        member->swept_parts += (double)queries[i].list.count > share * (double)vectors;
    }
}

span_t *shared_scan_advance(shared_scan_t *self, scan_member_t *member) {
    if (!member->span_count) {
        return NULL;
    }
    span_t *span = rows_of(member)->span;
    shared_block_t block;
    plan_block(&block, self, member);
    bool sweeps = is_worth_sweeping(&block);
    if (sweeps) {
        sweep_block(self, &block);
    }
    for (size_t i = 0; i < block.count; i++) {
        scan_member_t *one = block.members[i];
        vector_span_t *rows = rows_of(one);
        while (!sweeps && refiner_take_unlisted(one->refiner, *one->spans, block.range.end)) {
        }
        rows->unlisted.first = block.range.end;
        if (rows->unlisted.first == rows->unlisted.end) {
            one->spans++;
            one->span_count--;
        }
    }
    return span;
}
