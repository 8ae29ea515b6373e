/* A node's record of the newest version that it has acknowledged. It is a file apart from the
 * store, so that it still tells the truth after the store has been wiped or restored. */
#pragma once

#include "core/index/manifest/lineage.h"

/* `protected` is the newest version whose writes need no more copies: see replica/redundancy.c. */
#define FIELDS_journal_entry(ONE, MANY) \
    ONE(lineage, lineage)               \
    ONE(uint64, protected)
RECORD(journal_entry);

/* After `not_found`, the entry is all zeros. */
MUST_CHECK status_t journal_read(journal_entry_t *out, const char *path, arena_t *arena,
                                 failure_t *err);
/* Returns once the entry is durable. After a failure or a crash the file has this entry or the one
 * before. Only the first write takes space on the disk. */
MUST_CHECK status_t journal_write(const journal_entry_t *entry, const char *path, failure_t *err);
