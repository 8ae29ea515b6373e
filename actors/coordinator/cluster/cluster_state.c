#include "actors/coordinator/cluster/cluster_state.h"

/* Each answer moves its node's pace an eighth of the way. It also makes all the others seem a
 * little faster, so that a node which was once slow is tried again. */
#define LEARNING 0.125
#define FORGETTING 0.999

typedef struct pace {
    uint32_t node;
    double shard_ns;
} pace_t;

atlas_t atlas_new(const roster_t *roster) {
    atlas_t atlas = {0};
    record_clone(roster_record(), &atlas.outlook.roster, roster, &atlas.arena);
    atlas.outlook.sightings = arena_array(&atlas.arena, sighting_t, roster->members_count);
    atlas.outlook.sightings_count = roster->members_count;
    return atlas;
}

void atlas_free(atlas_t *atlas) {
    arena_free(&atlas->arena);
    free(atlas->paces.items);
}

void atlas_update(atlas_t *atlas, const outlook_t *outlook) {
    assert(outlook->sightings_count == outlook->roster.members_count);
    arena_reset(&atlas->arena);
    record_clone(outlook_record(), &atlas->outlook, outlook, &atlas->arena);
}

const sighting_t *atlas_sighting(const atlas_t *atlas, uint32_t node) {
    const roster_t *roster = &atlas->outlook.roster;
    const roster_member_t *member = roster_find(roster, node);
    return member ? &atlas->outlook.sightings[member - roster->members] : NULL;
}

double atlas_pace_ns(const atlas_t *atlas, uint32_t node) {
    for (size_t i = 0; i < atlas->paces.count; i++) {
        if (atlas->paces.items[i].node == node) {
            return atlas->paces.items[i].shard_ns;
        }
    }
    return 1;
}

void atlas_observe(atlas_t *atlas, uint32_t node, int64_t shard_ns) {
    bool known = false;
    for (size_t i = 0; i < atlas->paces.count; i++) {
        pace_t *pace = &atlas->paces.items[i];
        known |= pace->node == node;
        pace->shard_ns = pace->node == node
                             ? pace->shard_ns + LEARNING * ((double)shard_ns - pace->shard_ns)
                             : pace->shard_ns * FORGETTING;
    }
    if (!known) {
        list_push(&atlas->paces, (pace_t){node, (double)shard_ns});
    }
}
