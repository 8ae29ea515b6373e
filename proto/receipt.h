/* The checks on every reply from a scanner. */
#pragma once

#include "proto/message.h"

/* What two nodes must agree on before their scores can be compared: the scoring revision, and what
 * the analyzers make of a fixed text. */
uint64_t fingerprint_of_build(void);
/* That, a collection's schema, and the manifest that it is from. After a fork, one version number
 * has two manifests. */
uint64_t fingerprint_of_collection(uint64_t build, const manifest_t *manifest,
                                   const collection_entry_t *collection);

/* Fails unless the scanner succeeded at this version and fingerprint. */
MUST_CHECK status_t receipt_check(const receipt_t *receipt, uint64_t version, uint64_t fingerprint,
                                  failure_t *err);

/* Puts "shard 3: " or, in a fleet, "shards 0, 2 on node a: " before the message. */
status_t assignment_blame(const assignment_t *assignment, failure_t *err);
