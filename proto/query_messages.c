#include "core/base/limits.h"
#include "proto/message.h"

RECORD_DEFINE(read_question)
RECORD_DEFINE(handover)
RECORD_DEFINE(withdraw)
RECORD_DEFINE(target)
RECORD_DEFINE(receipt)
RECORD_DEFINE(piece)
RECORD_DEFINE(assignment)
RECORD_DEFINE(rank)
RECORD_DEFINE(candidates)
RECORD_DEFINE(cutoff)
RECORD_DEFINE(effort)
RECORD_DEFINE(completion)
RECORD_DEFINE(stats_query)
RECORD_DEFINE(stats_request)
RECORD_DEFINE(stats_response)
RECORD_DEFINE(shard_stats_request)
RECORD_DEFINE(shard_stats)
RECORD_DEFINE(projection)
RECORD_DEFINE(found)
RECORD_DEFINE(fetch)
RECORD_DEFINE(fetched)
RECORD_DEFINE(credit)

void effort_add(effort_t *sum, const effort_t *effort) {
    sum->took_ns += effort->took_ns;
    sum->candidates += effort->candidates;
    sum->work.scored += effort->work.scored;
    sum->work.compared += effort->work.compared;
    sum->work.bytes_read += effort->work.bytes_read;
}

status_t response_too_large(failure_t *err) {
    return failure_set(err, STATUS_LIMIT,
                       "the response would have more than %d bytes, which is the limit; ask for "
                       "less at a time",
                       LIMIT_RESPONSE_BYTES);
}
