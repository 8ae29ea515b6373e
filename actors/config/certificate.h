/* The fleet's certificate authority, and the TLS keys and certificates of its nodes.
 *
 * Keys are on the curve P-256, which every browser accepts. A public key is its point, in hex. */
#pragma once

#include "core/base/arena.h"

/* Writes a new secret key. */
MUST_CHECK status_t tls_key_make(const char *path, arena_t *arena, failure_t *err);
/* The public key of a secret one. */
MUST_CHECK status_t tls_key_public(const char *path, const char **key, arena_t *arena,
                                   failure_t *err);
bool tls_key_is_valid(const char *key);

typedef struct authority authority_t;

/* Makes the key and the certificate if there are none yet. */
MUST_CHECK status_t authority_open(authority_t **out, const char *key_path,
                                   const char *certificate_path, arena_t *arena, failure_t *err);
void authority_destroy(authority_t **authority);

/* Writes to `path` a server's certificate for the host and the public key. An existing one is kept
 * if it matches both, and is valid for more than another year. */
MUST_CHECK status_t authority_certify(const authority_t *authority, const char *path,
                                      const char *name, const char *host, const char *key,
                                      arena_t *arena, failure_t *err);
