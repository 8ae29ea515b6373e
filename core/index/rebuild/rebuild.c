#include "core/index/rebuild/step.h"

RECORD_DEFINE(rebuild_step)
