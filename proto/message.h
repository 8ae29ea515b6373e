/* Every message, declared once. On the wire it is the msgpack array
 * [protocol, type, from, to, id, body]. */
#pragma once

#include "proto/fleet_messages.h"
#include "proto/query_messages.h"
#include "proto/write_messages.h"

enum { PROTOCOL_VERSION = 3 };

/* From a client. `body` is what the user wrote, unchecked. Questions with the same `owner` come
 * from one token, and take turns with those of others. */
#define FIELDS_question(ONE, MANY) \
    ONE(text, collection)          \
    ONE(uint64, owner)             \
    ONE(value, body)
RECORD(question);

#define FIELDS_answer(ONE, MANY) \
    ONE(failure, failure)        \
    ONE(value, body)
RECORD(answer);

/* Stops all work under the message's id. */
#define FIELDS_cancel(ONE, MANY) ONE(text, reason)
RECORD(cancel);

/* Number, name and body. A number is never used again. */
#define MESSAGES(M)         \
    M(0x0f, answer, answer) \
    M(0x50, cancel, cancel) \
    QUERY_MESSAGES(M)       \
    WRITE_MESSAGES(M)       \
    FLEET_MESSAGES(M)

#define MESSAGE_TYPE(number, name, body) MESSAGE_##name = (number),
typedef enum { MESSAGES(MESSAGE_TYPE) } message_type_t;

#define MESSAGE_BODY(number, name, body) body##_t name;
typedef struct {
    message_type_t type;
    address_t from;
    address_t to;
    uint64_t id; /* of the job; a reply repeats it */
    union {
        question_t question; /* whichever of the questions it is */
        MESSAGES(MESSAGE_BODY)
    };
} message_t;

/* A message of type `name`, with these designators for its body. */
#define MESSAGE(name, recipient, job, ...) \
    (&(message_t){.type = MESSAGE_##name, .to = (recipient), .id = (job), .name = {__VA_ARGS__}})

void message_encode(buffer_t *out, const message_t *message);
/* Any bytes are safe. The message borrows from them. */
MUST_CHECK status_t message_decode(message_t *out, slice_t bytes, arena_t *arena, failure_t *err);
/* Fills in all but the body, which it does not read. */
MUST_CHECK status_t message_peek(message_t *out, slice_t bytes, failure_t *err);

/* A copy that borrows nothing, for a role that needs a message after `receive` returns. */
void message_clone(message_t *out, const message_t *message, arena_t *arena);

/* Who does the work of a client's request. A client sends them all to its coordinator. */
actor_kind_t message_worker(message_type_t type);
