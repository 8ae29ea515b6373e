#include "core/search/vector/span.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "core/base/bits.h"
#include "core/kernels/dispatch.h"
#include "core/search/vector/rescored.h"
#include "core/segment/file/read_ahead.h"
#include "core/vector/encode.h"

static vector_span_t open_span(span_t *span, const vector_search_t *search, arena_t *arena) {
    const field_t *field = search->field;
    vector_span_t self = {
        .span = span,
        .vectors = vectors_open(segment_file(span->view.segment), field->name),
        .rescores = search->rescores,
        .prunes = search->prune,
    };
    if (self.vectors.count == 0 || !vectors_fit(&self.vectors, field)) {
        return self;
    }
    if (span->end_row > self.vectors.rows) {
        section_damaged(&self.vectors.numbers, "a vector field has fewer rows than its segment");
        return self;
    }
    self.unlisted = vectors_of_rows(&self.vectors, span->first_row, span->end_row);
    if (!vectors_one_per_row(&self.vectors) || search->mode == MODE_GRAPH ||
        search->held_out_count) {
        self.offered = arena_array(arena, uint64_t, bitset_words(span->end_row - span->first_row));
    }
    for (size_t i = 0; i < search->held_out_count; i++) {
        if (search->held_out[i].span == span) {
            bitset_set(self.offered, search->held_out[i].row - span->first_row);
        }
    }
    return self;
}

/* The query is transformed once for each codec, however many segments use it. */
static const probe_t *probe_for(const codec_t *codec, const vector_search_t *search,
                                const vector_span_t *earlier, size_t count, arena_t *arena) {
    for (size_t i = 0; i < count; i++) {
        if (earlier[i].codes.codec == codec) {
            return earlier[i].probe;
        }
    }
    probe_t *probe = arena_array(arena, probe_t, 1);
    *probe = probe_of(codec, search->query, arena);
    if (search->mode == MODE_QUANTIZED) {
        probe_use_estimates(probe);
    } else if (search->mode == MODE_RESCORE) {
        probe_add_signs(probe, codec, search->query, search->recall, arena);
    }
    return probe;
}

static status_t find_codec(const codec_t **codec, const vector_span_t *self,
                           const vector_search_t *search, failure_t *err) {
    const field_t *field = search->field;
    const codec_set_t *codecs = self->span->view.codecs;
    uint64_t digest = self->vectors.codec_digest;
    *codec = codec_set_find(codecs, digest);
    if (digest && (!*codec || !codec_fits(*codec, field->dimensions, field->metric))) {
        return failure_set(err, STATUS_CORRUPT,
                           "a segment names the codec %016" PRIx64
                           ", which is not one of the field \"%.*s\"",
                           digest, SLICE_ARGS(field->name));
    }
    if (vectors_lack_originals(&self->vectors) &&
        (search->mode != MODE_QUANTIZED || search->rescores)) {
        return field_lacks_originals(field->name, "only the mode \"quantized\" can search it", err);
    }
    /* All estimates must come from one codec. A commit re-encodes each segment that it can read. */
    if (mode_ranks_by_codes(search->mode) && self->vectors.count &&
        *codec != codec_set_newest(codecs, field->name)) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "a segment has an outdated code for field \"%.*s\": run `tutti compact`",
                           SLICE_ARGS(field->name));
    }
    return STATUS_OK;
}

status_t vector_spans_open(vector_span_t **out, const vector_search_t *search, arena_t *arena,
                           failure_t *err) {
    vector_span_t *spans = *out = arena_array(arena, vector_span_t, search->span_count);
    for (size_t i = 0; i < search->span_count; i++) {
        const codec_t *codec;
        spans[i] = open_span(&search->spans[i], search, arena);
        TRY(find_codec(&codec, &spans[i], search, err));
        if (codec && (search->prune || mode_ranks_by_codes(search->mode))) {
            spans[i].probe = probe_for(codec, search, spans, i, arena);
            spans[i].codes = vector_codes_open(&spans[i].vectors, codec);
            spans[i].caps = search->mode == MODE_RESCORE;
        }
    }
    return STATUS_OK;
}

/* The common case of one vector a row, in which the mask's set bits are the list. */
static size_t list_masked_rows(vector_span_t *self, uint32_t end, uint32_t *vectors, size_t most) {
    const uint64_t *mask = self->span->mask;
    uint32_t row = self->unlisted.first;
    size_t count = 0;
    while (row < end && count + 64 <= most) {
        while (end - row > 64 && !mask[row / 64]) {
            row = (row | 63) + 1;
        }
        uint32_t rows = MINIMUM(64 - row % 64, end - row);
        uint64_t bits = mask[row / 64] >> row % 64 & UINT64_MAX >> (64 - rows);
        for (; bits; bits &= bits - 1) {
            vectors[count++] = row + (uint32_t)__builtin_ctzll(bits);
        }
        row += rows;
    }
    self->unlisted.first = row;
    return count;
}

static size_t list_all(vector_span_t *self, uint32_t end, uint32_t *vectors, size_t most) {
    uint32_t first = self->unlisted.first;
    uint32_t count = first < end ? (uint32_t)MINIMUM((size_t)(end - first), most) : 0;
    for (uint32_t i = 0; i < count; i++) {
        vectors[i] = first + i;
    }
    self->unlisted.first += count;
    return count;
}

static size_t list_masked_vectors(vector_span_t *self, uint32_t end, uint32_t *vectors,
                                  size_t most) {
    const span_t *span = self->span;
    vector_range_t *unlisted = &self->unlisted;
    size_t row = unlisted->first < end ? vectors_owner(&self->vectors, unlisted->first) : ROW_NONE;
    size_t count = 0;
    while (count < most && unlisted->first < end) {
        size_t first_row = row = bitset_next(span->mask, row, span->end_row);
        while (row < span->end_row && row - first_row < most && bitset_test(span->mask, row)) {
            row++;
        }
        vector_range_t run =
            row > first_row ? vectors_of_rows(&self->vectors, (uint32_t)first_row, (uint32_t)row)
                            : (vector_range_t){end, end};
        unlisted->first = MINIMUM(MAXIMUM(unlisted->first, run.first), end);
        count += list_all(self, MINIMUM(run.end, end), vectors + count, most - count);
    }
    return count;
}

size_t vector_span_list(vector_span_t *self, uint32_t end, uint32_t *vectors, size_t most) {
    if (!self->span->mask) {
        return list_all(self, end, vectors, most);
    }
    return (vectors_one_per_row(&self->vectors) ? list_masked_rows
                                                : list_masked_vectors)(self, end, vectors, most);
}

size_t vector_span_admit(const vector_span_t *self, size_t tiles, uint64_t *bits) {
    uint32_t first = self->unlisted.first;
    uint32_t count = (uint32_t)MINIMUM(tiles * TILE_VECTORS, (size_t)(self->unlisted.end - first));
    if (!self->span->mask) {
        memset(bits, 0xff, tiles * sizeof *bits);
    } else if (vectors_one_per_row(&self->vectors)) {
        memcpy(bits, self->span->mask + first / 64, tiles * sizeof *bits);
    } else {
        memset(bits, 0, tiles * sizeof *bits);
        vector_span_t rest = *self;
        uint32_t vectors[8 * TILE_VECTORS];
        for (size_t listed;
             (listed = list_masked_vectors(&rest, first + count, vectors, COUNT_OF(vectors)));) {
            for (size_t i = 0; i < listed; i++) {
                bitset_set(bits, vectors[i] - first);
            }
        }
    }
    bits[tiles - 1] &= UINT64_MAX >> (tiles * TILE_VECTORS - count);
    return kernels_current()->count_bits(bits, tiles);
}

double vector_span_density(const vector_span_t *self) {
    const span_t *span = self->span;
    if (!span->mask || span->first_row >= span->end_row) {
        return 1;
    }
    size_t first = span->first_row / 64;
    size_t admitted =
        kernels_current()->count_bits(span->mask + first, bitset_words(span->end_row) - first);
    return (double)admitted / (span->end_row - span->first_row);
}

bool vector_span_same_rows(const vector_span_t *self, const vector_span_t *other) {
    return self->vectors.file == other->vectors.file &&
           slice_equal(self->vectors.field, other->vectors.field) &&
           self->span->first_row == other->span->first_row &&
           self->span->end_row == other->span->end_row;
}

void vector_span_count_bytes(const vector_span_t *self, size_t stage, size_t count) {
    size_t bytes_each = codec_stage_bytes(self->codes.codec, stage) + sizeof(part_shape_t) +
                        (stage ? 0 : sizeof(float));
    self->span->work.bytes_read += count * bytes_each;
}

void vector_span_sift(const vector_span_t *self, size_t stage, float threshold, shortlist_t *list,
                      int32_t *sums) {
    const part_query_t *query = &self->probe->parts[stage % self->probe->part_count];
    part_codes_t codes;
    if (!vector_codes_read_listed(&self->codes, stage, list->vectors, list->count, &codes)) {
        list->count = 0;
        return;
    }
    vector_span_count_bytes(self, stage, list->count);
    codec_correlate(self->codes.codec, query, &codes, list->vectors, list->count, sums);
    kernels_current()->sift(query, &codes, (summed_t){list->count, list->vectors, sums}, threshold,
                            list);
}

/* A vector's first and last bytes are prefetched earliest, since their pages may miss the TLB. */
void vector_span_prefetch(const vector_span_t *self, const uint32_t *vectors, size_t count,
                          size_t position) {
    enum { PAGES_AHEAD = 8, VECTORS_AHEAD = 2 };
    uint64_t bytes = self->vectors.dimensions * sizeof(float);
    if (position == 0) {
        section_request_items(&self->vectors.numbers, vectors, count, bytes);
    }
    for (size_t i = position ? position + PAGES_AHEAD : 0; i <= position + PAGES_AHEAD && i < count;
         i++) {
        section_prefetch(&self->vectors.numbers, vectors[i] * bytes);
        section_prefetch(&self->vectors.numbers, (vectors[i] + 1ULL) * bytes - 1);
    }
    for (size_t i = position ? position + VECTORS_AHEAD : 0;
         i <= position + VECTORS_AHEAD && i < count; i++) {
        for (uint64_t at = CACHE_LINE_BYTES; at < bytes; at += CACHE_LINE_BYTES) {
            section_prefetch(&self->vectors.numbers, vectors[i] * bytes + at);
        }
    }
}

/* Marks a row as offered; false if it already was. A crafted file can name any row here. */
static bool claim(vector_span_t *self, uint32_t row) {
    const span_t *span = self->span;
    if (row < span->first_row || row >= span->end_row ||
        (span->mask && !bitset_test(span->mask, row))) {
        section_damaged(&self->vectors.numbers, "two rows hold the same vector");
        return false;
    }
    bool first = !bitset_test(self->offered, row - span->first_row);
    bitset_set(self->offered, row - span->first_row);
    return first;
}

bool vector_span_score(const vector_span_t *self, uint32_t row, const similarity_t *similarity,
                       float *score, uint32_t *vector) {
    const float *numbers;
    size_t count = vectors_of_row(&self->vectors, row, &numbers);
    for (uint32_t i = 0; i < count; i++) {
        float own = similarity_score(similarity, numbers + i * similarity->dimensions);
        if (!isfinite(own)) {
            section_damaged(&self->vectors.numbers, "a vector has no finite score");
            return false;
        }
        if (i == 0 || own > *score) {
            *score = own;
            *vector = count > 1 ? i + 1 : 0;
        }
    }
    self->span->work.scored += count > 0;
    self->span->work.bytes_read += count * similarity->dimensions * sizeof *numbers;
    return count > 0;
}

/* Without stored sign codes, and in the slow twin, the code is made from the original. */
static float sign_bound_of(const vector_span_t *self, uint32_t vector, const float *numbers) {
    const vector_codes_t *codes = &self->codes;
    if (!self->prunes || !codes->signs.size) {
        uint8_t bytes[LIMIT_DIMENSIONS / 8];
        return sign_bound(&self->probe->signs, codec_encode_signs(codes->codec, numbers, bytes));
    }
    const uint8_t *tile = vector_codes_read_signs(codes, (vector_range_t){vector, vector + 1});
    return tile ? sign_bound(&self->probe->signs, sign_code_in_tile(tile, vector)) : INFINITY;
}

/* The best of the row's vectors, once each has been capped by its own sign_bound. A scan drops a
 * vector by either number, so the two must not come from different ones. `score` is the row's. */
static float capped(const vector_span_t *self, uint32_t row, const similarity_t *similarity,
                    float score) {
    const float *numbers;
    size_t count = vectors_of_row(&self->vectors, row, &numbers);
    uint32_t first = vectors_of_rows(&self->vectors, row, row + 1).first;
    float best = -FLT_MAX;
    for (uint32_t i = 0; i < count && best < score; i++, numbers += similarity->dimensions) {
        float bound = probe_score(self->probe, sign_bound_of(self, first + i, numbers));
        if (bound > best) {
            float own = count == 1 ? score : similarity_score(similarity, numbers);
            best = MAXIMUM(best, MINIMUM(own, bound));
        }
    }
    return best;
}

void vector_span_offer(vector_span_t *self, uint32_t vector, const similarity_t *similarity,
                       collector_t *collector) {
    uint32_t row = vectors_owner(&self->vectors, vector);
    float score = 0;
    uint32_t best = 0;
    if ((self->offered && !claim(self, row)) ||
        !vector_span_score(self, row, similarity, &score, &best) ||
        (self->caps && self->prunes && score < collector->score_cutoff)) {
        return;
    }
    collector->offer(collector, self->span, row,
                     self->caps ? capped(self, row, similarity, score) : score,
                     self->rescores ? rescored_match_detail(score, best) : best);
}

void vector_span_offer_estimate(vector_span_t *self, uint32_t vector, float estimate,
                                const similarity_t *similarity, collector_t *collector) {
    uint32_t row = vectors_owner(&self->vectors, vector);
    if (self->offered && !claim(self, row)) {
        return;
    }
    vector_range_t all = vectors_of_rows(&self->vectors, row, row + 1);
    uint32_t best = 0;
    for (uint32_t one = all.first; all.end - all.first > 1 && one < all.end; one++) {
        coded_t coded = vector_codes_unchecked(&self->codes);
        float own = estimate;
        if (vector_codes_check(&self->codes, self->probe->part_count, &one, 1)) {
            coded_estimate(&coded, self->probe, &one, 1, &own);
        }
        if (!best || own > estimate) {
            estimate = own;
            best = one - all.first + 1;
        }
    }
    uint64_t match_detail = best;
    float exact = 0;
    if (self->rescores && vector_span_score(self, row, similarity, &exact, &best)) {
        match_detail = rescored_match_detail(exact, best);
    }
    collector->offer(collector, self->span, row, probe_score(self->probe, estimate), match_detail);
}
