#include "core/search/plan/blend.h"

#include <float.h>
#include <math.h>

#include "core/search/collect/explain.h"

RECORD_DEFINE(blend_plan)
RECORD_DEFINE(side_scores)

uint64_t side_scores_pack(const side_scores_t *scores) {
    float vector = scores->has_vector ? scores->vector : NAN;
    return scores->match_detail ? 0 : (uint64_t)load_u32(&scores->words) << 32 | load_u32(&vector);
}

static float float_of_bits(uint32_t bits) {
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

side_scores_t side_scores_unpack(uint64_t packed) {
    float vector = float_of_bits((uint32_t)packed);
    return (side_scores_t){.words = float_of_bits((uint32_t)(packed >> 32)),
                           .vector = vector,
                           .has_vector = !isnan(vector)};
}

/* The score at a rank, or the last if the list is shorter. */
static float score_at(const ranked_t *list, size_t rank) {
    return list->count ? list->hits[MINIMUM(rank, list->count) - 1].score : 0;
}

/* The best vector's lead over the base varies a lot by chance, and the mean lead far less. Scores
 * thin out about exponentially at the top, so this multiple of the mean is near the distance from
 * the best to the 100th, which would take much longer to find. */
enum { MEAN_LEADS_IN_RANGE = 5 };

static double range_of(const ranked_t *nearest) {
    double base = score_at(nearest, BLEND_BASE_RANK);
    double leads = 0;
    for (size_t i = 0; i < MINIMUM(nearest->count, (size_t)BLEND_BASE_RANK); i++) {
        leads += nearest->hits[i].score - base;
    }
    double usual = MEAN_LEADS_IN_RANGE * leads / BLEND_BASE_RANK;
    return leads > 0 ? MAXIMUM(usual, score_at(nearest, 1) - base) : 1;
}

blend_plan_t blend_plan_of(double vector_weight, float min_vector, const ranked_t sides[SIDES]) {
    return (blend_plan_t){.vector_weight = vector_weight,
                          .best_words = score_at(&sides[SIDE_WORDS], 1),
                          .base = score_at(&sides[SIDE_VECTOR], BLEND_BASE_RANK),
                          .range = range_of(&sides[SIDE_VECTOR]),
                          .ceiling = score_at(&sides[SIDE_VECTOR], SIZE_MAX),
                          .has_min_vector = isfinite(min_vector),
                          .min_vector = isfinite(min_vector) ? min_vector : 0};
}

status_t blend_plan_check(const blend_plan_t *plan, failure_t *err) {
    bool is_sound = plan->vector_weight >= 0 && plan->vector_weight <= 1 && plan->best_words >= 0 &&
                    plan->best_words <= FLT_MAX && plan->ceiling >= -FLT_MAX &&
                    plan->ceiling <= plan->base && plan->base <= FLT_MAX &&
                    plan->range >= FLT_TRUE_MIN && isfinite(plan->range) &&
                    isfinite(plan->min_vector);
    return is_sound ? STATUS_OK
                    : failure_set(err, STATUS_CORRUPT, "the plan's blend makes no sense");
}

double blend_words_share(const blend_plan_t *plan, float words) {
    return plan->best_words > 0 ? (1 - plan->vector_weight) * ((double)words / plan->best_words)
                                : 0;
}

double blend_vector_share(const blend_plan_t *plan, float vector) {
    return plan->vector_weight * (((double)vector - plan->base) / plan->range);
}

bool blend_admits(const blend_plan_t *plan, const side_scores_t *scores) {
    return plan->has_min_vector ? scores->has_vector && scores->vector >= plan->min_vector
                                : scores->has_vector || scores->has_words;
}

float blend_score(const blend_plan_t *plan, const side_scores_t *scores, double boosts) {
    double vector_share = scores->has_vector ? blend_vector_share(plan, scores->vector) : 0;
    double sum = (blend_words_share(plan, scores->words) + vector_share) + boosts;
    return (float)MAXIMUM(sum, -FLT_MAX) + 0.0F;
}

static void add_number(value_t *node, value_t number, const char *meaning, arena_t *arena) {
    explain_add(node, explain_node(number, slice_of(meaning), arena), arena);
}

static value_t explain_words(const blend_plan_t *plan, float words, value_t explanation,
                             arena_t *arena) {
    value_t node = explain_node(value_float(blend_words_share(plan, words)),
                                SLICE("(1 - w) * words / best_words, of:"), arena);
    add_number(&node, value_float(plan->vector_weight), "w, the vector's weight", arena);
    explain_add(&node, explanation, arena);
    add_number(&node, value_float32(plan->best_words), "best_words, of any document", arena);
    return node;
}

static value_t explain_vector(const blend_plan_t *plan, float vector, value_t explanation,
                              arena_t *arena) {
    value_t node = explain_node(value_float(blend_vector_share(plan, vector) + 0.0),
                                SLICE("w * (vector - base) / range, of:"), arena);
    add_number(&node, value_float(plan->vector_weight), "w, the vector's weight", arena);
    explain_add(&node, explanation, arena);
    add_number(&node, value_float32(plan->base),
               "base, the 30th best vector's score, or the last if there are fewer", arena);
    add_number(&node, value_float(plan->range),
               "range, from the leads of the best vectors over base, or 1 if they have none",
               arena);
    return node;
}

value_t blend_explain(const blend_plan_t *plan, float score, const side_scores_t *scores,
                      const value_t explanations[SIDES], arena_t *arena) {
    value_t root = explain_node(value_float32(score), SLICE("a blend, the sum of:"), arena);
    if (scores->has_words) {
        explain_add(&root, explain_words(plan, scores->words, explanations[SIDE_WORDS], arena),
                    arena);
    }
    if (scores->has_vector) {
        explain_add(&root, explain_vector(plan, scores->vector, explanations[SIDE_VECTOR], arena),
                    arena);
    }
    return root;
}
