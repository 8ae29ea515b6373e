#include "core/search/collect/explain.h"

value_t explain_node(value_t value, slice_t description, arena_t *arena) {
    value_t node = value_sized(VALUE_OBJECT, 3, arena);
    node.members[0] = (member_t){SLICE("value"), value};
    node.members[1] = (member_t){SLICE("description"), value_text(description)};
    node.members[2] = (member_t){SLICE("children"), value_array()};
    return node;
}

void explain_add(value_t *node, value_t child, arena_t *arena) {
    value_append(&node->members[node->count - 1].value, child, arena);
}
