/* The roles of one node, not yet attached to threads or sockets. */
#pragma once

#include "actors/runtime/roles.h"

node_t *node_new(const role_setup_t *options);
void node_destroy(node_t **node);
