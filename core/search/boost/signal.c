#include "core/search/boost/signal.h"

#include "core/search/collect/explain.h"

void signal_explain_number(value_t *node, const char *name, double number, const char *meaning,
                           arena_t *arena) {
    slice_t text = arena_printf(arena, "%s = %g, %s", name, number, meaning);
    explain_add(node, explain_node(value_float(number), text, arena), arena);
}
