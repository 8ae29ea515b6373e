/* The checks on every reply from a scanner. */
#pragma once

#include "proto/message.h"

/* A hash of what two nodes must agree on before their scores can be compared: the revision of the
 * scoring code, and the analyzers' output for a fixed text. */
uint64_t fingerprint_of_build(void);
/* Adds a collection's schema and its manifest, since after a fork one version has two manifests. */
uint64_t fingerprint_of_collection(uint64_t build, const manifest_t *manifest,
                                   const collection_entry_t *collection);

/* Fails unless the scanner succeeded at this version and fingerprint. */
MUST_CHECK status_t receipt_check(const receipt_t *receipt, uint64_t version, uint64_t fingerprint,
                                  failure_t *err);

/* Puts "shard 3: " or, in a fleet, "shards 0, 2 on node a: " before the message. */
status_t assignment_blame(const assignment_t *assignment, failure_t *err);
