#include "proto/query_messages.h"

RECORD_DEFINE(target)
RECORD_DEFINE(receipt)
RECORD_DEFINE(piece)
RECORD_DEFINE(assignment)
RECORD_DEFINE(rank)
RECORD_DEFINE(candidates)
RECORD_DEFINE(cutoff)
RECORD_DEFINE(effort)
RECORD_DEFINE(completion)
RECORD_DEFINE(inquiry)
RECORD_DEFINE(gather)
RECORD_DEFINE(gathered)
RECORD_DEFINE(survey)
RECORD_DEFINE(findings)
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
