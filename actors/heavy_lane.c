#include "actors/heavy_lane.h"

role_t *heavy_lane_role_new(const role_setup_t *setup, uint32_t number) {
    return number == 0   ? lane_coordinator_new(setup, LANE_HEAVY)
           : number == 1 ? lane_aggregator_new(setup, LANE_HEAVY)
                         : scanner_new(setup, SCANNER_HEAVY);
}
