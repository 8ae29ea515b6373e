#include "proto/message.h"

RECORD_DEFINE(committed)
RECORD_DEFINE(byte_range)
RECORD_DEFINE(upload_file)
RECORD_DEFINE(build)
RECORD_DEFINE(building)
RECORD_DEFINE(built)
RECORD_DEFINE(prepare)
RECORD_DEFINE(prepared)
RECORD_DEFINE(reclaim)
RECORD_DEFINE(renew)
RECORD_DEFINE(embed)
RECORD_DEFINE(embedded)
