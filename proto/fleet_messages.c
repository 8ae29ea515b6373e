#include "proto/fleet_messages.h"

RECORD_DEFINE(alert)
RECORD_DEFINE(state)
RECORD_DEFINE(pulse)
RECORD_DEFINE(broken)
RECORD_DEFINE(sighting)
RECORD_DEFINE(outlook)
RECORD_DEFINE(want)
RECORD_DEFINE(published)
RECORD_DEFINE(looked)
RECORD_DEFINE(copy)
RECORD_DEFINE(stocked)
