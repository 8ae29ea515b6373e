#include "actors/heavy_lane.h"

role_t *heavy_lane_role_new(const role_setup_t *setup, uint32_t number) {
    if (number == 0) {
        return scanner_new(setup, SCANNER_HEAVY);
    }
    role_t *role = aggregator_new(setup);
    role->address = address_of(setup->node, address_kind(role->address), LANE_HEAVY);
    return role;
}
