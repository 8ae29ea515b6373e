/* Bearer tokens. Only their hashes are kept, as the documents of COLLECTION_TOKENS. */
#pragma once

#include "proto/api/operation.h"

#define TOKEN_PREFIX "tutti_"

enum { TOKEN_HASH_DIGITS = 64, TOKEN_ID_DIGITS = 16 };

/* SHA-256 in hex, with a NUL. Its first digits are the token's id. */
typedef struct {
    char text[TOKEN_HASH_DIGITS + 1];
} token_hash_t;

/* A new secret of 256 bits; `data` is also a C string. */
slice_t token_generate(arena_t *arena);
token_hash_t token_hash(slice_t token);
/* Compares in constant time. */
bool token_hash_is(const token_hash_t *hash, slice_t digits);

/* What a stored token may do. With no `collections` it reaches them all, and if it is not
 * `read_only` either, it is an admin's. It reaches no version below `first_version`, which the
 * writer sets; see commit/tokens.h. */
#define FIELDS_grant(ONE, MANY) \
    ONE(text, id)               \
    ONE(text, hash)             \
    ONE(flag, read_only)        \
    MANY(text, collections)     \
    ONE(text, created)          \
    ONE(uint64, first_version)
RECORD(grant);

bool grant_reaches(const grant_t *grant, slice_t collection);
/* `forbidden` if it does not. */
MUST_CHECK status_t grant_require(const grant_t *grant, slice_t collection, failure_t *err);

/* `forbidden` if the version is below a grant's `first_version`. */
MUST_CHECK status_t grant_require_version(uint64_t first_version, uint64_t version, failure_t *err);

#define FIELDS_token_request(ONE, MANY)              \
    ONE(flag, read_only, "The token may not write.") \
    ONE(texts, collections, "The only collections that it reaches; by default, all.")
REQUEST(token_request)

#define FIELDS_token_info(ONE, MANY)                                         \
    ONE(text, id, "By which it is revoked.")                                 \
    ONE(flag, read_only, "It may not write.")                                \
    MANY(text, collections, "The only ones that it reaches; empty for all.") \
    ONE(text, created, "A date and time.")
RESPONSE(token_info)

#define FIELDS_issued_token(ONE, MANY) \
    FIELDS_token_info(ONE, MANY) ONE(text, token, "The secret, which is shown only now.")
RESPONSE(issued_token)

#define FIELDS_token_list(ONE, MANY) MANY(token_info, tokens, "In the order of their ids.")
RESPONSE(token_list)

#define FIELDS_revoked_token(ONE, MANY) \
    ONE(text, id, "The token's id.")    \
    ONE(uint64, version, "The first version without it.")
RESPONSE(revoked_token)

to_message_fn create_token_message, list_tokens_message, revoke_token_message;
to_response_fn create_token_response, list_tokens_response, revoke_token_response;

/* Sets the one failure for any bad token, which does not say what is wrong with it. */
MUST_CHECK status_t token_refuse(failure_t *err);

/* Makes the request that looks a token up. token_found reads the answer, which is that of a `get`,
 * and has `last_untracked` too, as lineage.h defines it. */
void token_find(message_t *request, const token_hash_t *hash, arena_t *arena);
/* `unauthorized` unless the token is there. The grant borrows nothing from the answer. */
MUST_CHECK status_t token_found(grant_t *out, const answer_t *answer, const token_hash_t *hash,
                                arena_t *arena, failure_t *err);
