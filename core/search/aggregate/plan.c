/* A plan travels as the user's own JSON, and each summary parses it again. One parser thus guards
 * against both a user's mistake and a peer's. */
#include "core/search/aggregate/plan.h"

#include "core/base/limits.h"
#include "core/search/aggregate/aggregation.h"

RECORD_DEFINE(typed_field)
RECORD_DEFINE(summary_plan)

status_t summary_plan_compile(summary_plan_t *out, const value_t *given, const schema_t *schema,
                              arena_t *arena, failure_t *err) {
    aggregations_t tree;
    TRY(aggregations_parse(&tree, given, schema, arena, err));
    *out = (summary_plan_t){.aggregations = given ? *given : (value_t){0},
                            .budget_bytes = LIMIT_SUMMARY_BYTES,
                            .most_items = LIMIT_BUCKETS};
    bool *listed = arena_array(arena, bool, schema->field_count);
    for (size_t node = 1; node < tree.count; node++) {
        const field_t *field = tree.items[node].field;
        if (field && !listed[field - schema->fields]) {
            listed[field - schema->fields] = true;
            arena_push(arena, out->fields, out->fields_count,
                       (typed_field_t){field->name, field->type});
        }
    }
    return STATUS_OK;
}
