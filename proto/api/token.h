/* Bearer tokens. Only their hashes are kept, as the documents of COLLECTION_TOKENS. */
#pragma once

#include "proto/message.h"

#define TOKEN_PREFIX "tutti_"

enum { TOKEN_HASH_DIGITS = 64, TOKEN_ID_DIGITS = 16 };

/* SHA-256 in hex, with a NUL. Its first digits are the token's id. */
typedef struct {
    char text[TOKEN_HASH_DIGITS + 1];
} token_hash_t;

/* A new secret of 256 bits; `data` is also a C string. */
slice_t token_generate(arena_t *arena);
token_hash_t token_hash(slice_t token);
/* Takes the same time wherever they differ. */
bool token_hash_is(const token_hash_t *hash, slice_t digits);

/* What a stored token may do. With no `collections` it reaches them all, and if it is not
 * `read_only` either, it is an admin's. */
#define FIELDS_grant(ONE, MANY) \
    ONE(text, id)               \
    ONE(text, hash)             \
    ONE(flag, read_only)        \
    MANY(text, collections)     \
    ONE(text, created)
RECORD(grant);

bool grant_reaches(const grant_t *grant, slice_t collection);
/* `forbidden` if it does not. */
MUST_CHECK status_t grant_require(const grant_t *grant, slice_t collection, failure_t *err);

/* Each of these makes a request, and the function after it reads the answer. Asking for tokens is
 * `not_found` in a database that has never had one. */

/* `limits` is {"read_only", "collections"}. Once the request has succeeded, `issued` is the answer
 * for the user, and the only place where the secret is. */
MUST_CHECK status_t token_create(message_t *request, value_t *issued, const value_t *limits,
                                 arena_t *arena, failure_t *err);

void token_revoke(message_t *request, slice_t id, arena_t *arena);
MUST_CHECK status_t token_revoked(value_t *out, const value_t *answer, slice_t id, arena_t *arena,
                                  failure_t *err);

void token_list(message_t *request, arena_t *arena);
MUST_CHECK status_t token_listed(value_t *out, const answer_t *answer, arena_t *arena,
                                 failure_t *err);

/* The one failure for a token that is not good, whatever is wrong with it. */
MUST_CHECK status_t token_refuse(failure_t *err);

void token_find(message_t *request, const token_hash_t *hash, arena_t *arena);
/* `unauthorized` unless the token is there. The grant borrows nothing from the answer. */
MUST_CHECK status_t token_found(grant_t *out, const answer_t *answer, const token_hash_t *hash,
                                arena_t *arena, failure_t *err);
