/* The heavy lane: a second coordinator, a second aggregator and one more scanner, to which a node
 * passes the reads that would hold up the others. See coordinator/job/size_class.h. */
#pragma once

#include "actors/runtime/role.h"
#include <stdint.h>

#include "core/base/limits.h"

/* The index in a coordinator's or an aggregator's address. */
typedef enum { LANE_LIGHT, LANE_HEAVY } read_lane_t;

/* The index of the lane's scanner, past those of all the others. */
enum { SCANNER_HEAVY = LIMIT_THREADS };

/* The lanes share the scanners and the replica, so their requests' ids must not collide. */
static inline uint64_t lane_first_id(read_lane_t lane, uint64_t seed) {
    return seed + ((uint64_t)lane << 62);
}
