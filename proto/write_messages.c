#include "proto/message.h"

RECORD_DEFINE(committed)
RECORD_DEFINE(byte_range)
RECORD_DEFINE(upload_file)
RECORD_DEFINE(build)
RECORD_DEFINE(built)
RECORD_DEFINE(prepare)
RECORD_DEFINE(prepared)
RECORD_DEFINE(reclaim)
RECORD_DEFINE(renew)
RECORD_DEFINE(embed)
RECORD_DEFINE(embedded)

actor_kind_t message_worker(message_type_t type) {
    switch (type) {
    case MESSAGE_write:
        return ACTOR_INGESTOR;
    case MESSAGE_compact:
    case MESSAGE_cleanup:
    case MESSAGE_reshard:
    case MESSAGE_verify:
    case MESSAGE_profile:
        return ACTOR_MAINTENANCE;
    case MESSAGE_upload_open:
    case MESSAGE_upload_part:
    case MESSAGE_upload_commit:
    case MESSAGE_upload_abort:
    case MESSAGE_load:
        return ACTOR_UPLOAD;
    default:
        return ACTOR_COORDINATOR;
    }
}
