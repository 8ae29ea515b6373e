/* The limits of writes, uploads and upkeep. docs/limits.md lists them. */
#pragma once

enum {
    LIMIT_DOCUMENT_VALUES = 2500000,      /* also of a write's schema, and of its filter */
    LIMIT_WAITING_WRITE_BYTES = 32 << 20, /* in memory at one ingestor; more wait on disk */
    LIMIT_SPOOLED_WRITE_BYTES = 1 << 30,  /* that wait on disk there */
    LIMIT_TOKEN_UPLOADS = 32,             /* with its loads, of a token that is not an admin's */
    LIMIT_ADMIN_UPLOADS = 64,             /* of LIMIT_UPLOADS, that only an admin can open */
    LIMIT_UPKEEP_REQUESTS = 16,           /* different ones that wait for a steward */
    LIMIT_TOKEN_UPKEEP_REQUESTS = 4,      /* of those, for one stored token */
    LIMIT_UPKEEP_BYTES = 32 << 20,        /* of them all, packed */
    LIMIT_SHARING_REQUESTS = 64,          /* that wait for one run of upkeep, or for one commit */
};
