/* Reads the manifests of format 1, for migration. They have no checkpoints, and list every
 * collection whole, so one member is all that they lack. */
#pragma once

#include "core/base/value.h"

/* Adds that member to the JSON of such a manifest. */
void format1_upgrade_manifest(value_t *manifest, arena_t *arena);
