#include "core/search/vector/explain.h"

#include "core/search/collect/explain.h"

value_t vector_explain(const field_t *field, vector_mode_t mode, float score, uint32_t match_detail,
                       arena_t *arena) {
    static const char *const measures[] = {[METRIC_COSINE] = "cosine of",
                                           [METRIC_DOT] = "dot product of",
                                           [METRIC_L2] = "minus the squared distance between"};
    slice_t which = match_detail
                        ? arena_printf(arena, "[%u], the best of its vectors", match_detail - 1)
                        : SLICE("");
    slice_t description =
        arena_printf(arena, "%s%s the query's vector and %.*s%s",
                     mode == MODE_QUANTIZED ? "estimated from its code: " : "",
                     measures[field->metric], SLICE_ARGS(field->name), which.data);
    return explain_node(value_float32(score), description, arena);
}
