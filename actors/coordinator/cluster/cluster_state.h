/* What a coordinator knows of the fleet: its replica's last outlook, and how fast each node has
 * been. */
#pragma once

#include "proto/message.h"

typedef struct {
    arena_t arena;
    outlook_t outlook;
    LIST(struct pace) paces;
} atlas_t;

/* Until the first outlook, every member seems well and holds what is placed on it. */
atlas_t atlas_new(const roster_t *roster);
void atlas_free(atlas_t *atlas);
void atlas_update(atlas_t *atlas, const outlook_t *outlook);

/* NULL if the node has left the roster. */
const sighting_t *atlas_sighting(const atlas_t *atlas, uint32_t node);

/* About how long the node takes for a shard. One that has not been tried counts as fast. */
double atlas_pace_ns(const atlas_t *atlas, uint32_t node);
void atlas_observe(atlas_t *atlas, uint32_t node, int64_t shard_ns);
