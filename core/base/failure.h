/* The one error type: a code and a message, owned by the caller and passed last.
 *
 * The lowest layer names the cause and the values; each caller adds what it was doing. */
#pragma once

#include <assert.h>
#include <stdbool.h>

/* Code, its name for users, and its HTTP status. Numbers travel in messages: only append. */
#define STATUSES(S)                             \
    S(STATUS_OK, "ok", 200)                     \
    S(STATUS_INVALID, "invalid", 400)           \
    S(STATUS_UNAUTHORIZED, "unauthorized", 401) \
    S(STATUS_FORBIDDEN, "forbidden", 403)       \
    S(STATUS_NOT_FOUND, "not_found", 404)       \
    S(STATUS_CONFLICT, "conflict", 409)         \
    S(STATUS_EXPIRED, "expired", 410)           \
    S(STATUS_LIMIT, "limit", 413)               \
    S(STATUS_OVERFLOW, "overflow", 422)         \
    S(STATUS_OVERLOADED, "overloaded", 429)     \
    S(STATUS_CORRUPT, "corrupt", 500)           \
    S(STATUS_IO, "io", 500)                     \
    S(STATUS_MISMATCH, "mismatch", 500)         \
    S(STATUS_UNAVAILABLE, "unavailable", 503)   \
    S(STATUS_INCOMPLETE, "incomplete", 504)

#define STATUS_CODE(code, name, http) code,
typedef enum { STATUSES(STATUS_CODE) STATUS_COUNT } status_t;

typedef struct {
    status_t code;
    char message[764];
} failure_t;

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Returns from the calling function if `call` fails. For functions with nothing to release. */
#define TRY(call)                  \
    do {                           \
        status_t tried_ = (call);  \
        if (tried_ != STATUS_OK) { \
            return tried_;         \
        }                          \
    } while (0)

/* Each of these macros sets or extends a failure, and evaluates to its code. */
#define failure_set(err, code, ...) failure_code(failure_format(err, code, __VA_ARGS__))
/* Puts "what we were doing: " before the message, and keeps the code. */
#define failure_wrap(err, ...) failure_code(failure_prefix(err, __VA_ARGS__))
/* `not_found` for ENOENT and otherwise `io`, with errno's text after the message. */
#define failure_errno(err, ...) failure_code(failure_format_errno(err, __VA_ARGS__))

const failure_t *failure_format(failure_t *err, status_t code, const char *format, ...)
    PRINTF_LIKE(3);
const failure_t *failure_prefix(failure_t *err, const char *format, ...) PRINTF_LIKE(2);
const failure_t *failure_format_errno(failure_t *err, const char *format, ...) PRINTF_LIKE(2);

/* The code of a failure that has been set. A macro, so that an analyser sees that it is never
 * STATUS_OK however deep the call. */
#define failure_code(err)               \
    __extension__({                     \
        status_t failed_ = (err)->code; \
        assert(failed_ != STATUS_OK);   \
        failed_;                        \
    })

const char *status_name(status_t code);

/* Whether the failure was caused by a full disk or quota: ENOSPC or EDQUOT. */
bool failure_is_disk_full(const failure_t *failure);
