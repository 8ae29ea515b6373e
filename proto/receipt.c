#include "proto/receipt.h"

#include <inttypes.h>

#include "core/base/hash.h"
#include "core/text/analysis.h"

/* Raised by any change to the bits of a score. */
enum { SCORING_REVISION = 1 };

static uint64_t combine(uint64_t a, uint64_t b) {
    return hash_seeded((slice_t){(const char *)&a, sizeof a}, b);
}

uint64_t fingerprint_of_build(void) {
    return combine(SCORING_REVISION, analysis_digest());
}

uint64_t fingerprint_of_collection(uint64_t build, const manifest_t *manifest,
                                   const collection_entry_t *collection) {
    return combine(combine(build, manifest->checksum), schema_fingerprint(&collection->schema));
}

status_t assignment_blame(const assignment_t *assignment, failure_t *err) {
    enum { MOST_NAMED = 8 };
    buffer_t shards = {0};
    size_t count = 0;
    for (size_t i = 0; i < assignment->pieces_count; i++) {
        uint32_t shard = assignment->pieces[i].shard;
        if ((i == 0 || shard != assignment->pieces[i - 1].shard) && count++ < MOST_NAMED) {
            buffer_printf(&shards, "%s %u", i ? "," : "", shard);
        }
    }
    slice_t node = address_node(assignment->scanner) ? assignment->node : (slice_t){0};
    failure_prefix(err, "shard%s%.*s%s%s%.*s", count == 1 ? "" : "s",
                   SLICE_ARGS(buffer_slice(&shards)), count > MOST_NAMED ? " and more" : "",
                   node.size ? " on node " : "", SLICE_ARGS(node));
    buffer_free(&shards);
    return failure_code(err);
}

status_t receipt_check(const receipt_t *receipt, uint64_t version, uint64_t fingerprint,
                       failure_t *err) {
    if (receipt->failure.code) {
        *err = receipt->failure;
    } else if (receipt->version != version) {
        failure_format(err, STATUS_MISMATCH, "it read version %" PRIu64 ", not version %" PRIu64,
                       receipt->version, version);
    } else if (receipt->fingerprint != fingerprint) {
        failure_format(err, STATUS_MISMATCH,
                       "its scoring fingerprint is %016" PRIx64
                       ", and the coordinator's is %016" PRIx64
                       ": their builds differ, or their histories have forked",
                       receipt->fingerprint, fingerprint);
    } else {
        return STATUS_OK;
    }
    return failure_code(err);
}
