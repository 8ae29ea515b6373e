/* Writes a fleet's folder, or brings one up to date with another list of nodes. */
#pragma once

#include "actors/config/config.h"

#define FLEET_TOKEN "token"

/* In `config`, set the store, the members without ids, and optionally the copies; it is completed
 * in place. `before` gets the folder's previous configuration, with no members if the folder is
 * new.
 *
 * Members that stay keep their ids and keys, and no secret is ever replaced. Nothing is written
 * until the configuration is known to be valid, and a file that would not change is left alone. */
MUST_CHECK status_t fleet_init(const char *folder, config_t *config, config_t *before,
                               arena_t *arena, failure_t *err);
