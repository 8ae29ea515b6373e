/* Every message, declared once. On the wire it is the msgpack array
 * [protocol, type, from, to, id, body]. */
#pragma once

#include "core/database/inbox.h"
#include "core/database/ingest.h"
#include "core/search/aggregate/summary.h"
#include "core/search/expansion.h"
#include "core/search/order.h"
#include "core/search/source.h"
#include "proto/address.h"
#include "proto/fleet_messages.h"

enum { PROTOCOL_VERSION = 2 };

/* From a client. `body` is what the user wrote, unchecked. */
#define FIELDS_question(ONE, MANY) \
    ONE(text, collection)          \
    ONE(value, body)
RECORD(question);

#define FIELDS_answer(ONE, MANY) \
    ONE(failure, failure)        \
    ONE(value, body)
RECORD(answer);

/* A verdict for each change of a `commit`, in order. */
#define FIELDS_committed(ONE, MANY) MANY(verdict, verdicts)
RECORD(committed);

#define FIELDS_byte_range(ONE, MANY) \
    ONE(uint64, offset)              \
    ONE(uint64, size)
RECORD(byte_range);

/* A file of documents, or of the vectors of `field`, as the runs of bytes that make it up. */
#define FIELDS_upload_file(ONE, MANY) \
    ONE(text, name)                   \
    ONE(text, field)                  \
    MANY(byte_range, ranges)
RECORD(upload_file);

/* From the clerk to a builder in its process. The clerk keeps `fd` open until the reply. */
#define FIELDS_build(ONE, MANY)  \
    ONE(text, collection)        \
    ONE(ingest_options, options) \
    ONE(uint32, fd)              \
    MANY(upload_file, files)
RECORD(build);

#define FIELDS_built(ONE, MANY) \
    ONE(failure, failure)       \
    ONE(change, change)         \
    ONE(ingested, report)
RECORD(built);

/* The generation of the lease to keep renewing; 0 is none. */
#define FIELDS_renew(ONE, MANY) ONE(uint64, generation)
RECORD(renew);

/* What every request to a scanner is about. */
#define FIELDS_target(ONE, MANY) \
    ONE(uint64, version)         \
    ONE(text, collection)
RECORD(target);

/* What a scanner says of the data that it read, so that the asker can check it. */
#define FIELDS_receipt(ONE, MANY) \
    ONE(failure, failure)         \
    ONE(uint64, version)          \
    ONE(uint64, fingerprint)
RECORD(receipt);

/* The `part`-th of `parts` equal row ranges of each of a shard's segments. */
#define FIELDS_piece(ONE, MANY) \
    ONE(uint32, shard)          \
    ONE(uint32, part)           \
    ONE(uint32, parts)
RECORD(piece);

#define FIELDS_assignment(ONE, MANY) \
    ONE(address, scanner)            \
    ONE(text, node)                  \
    MANY(piece, pieces)
RECORD(assignment);

/* Asks for the best `k` rows of some pieces. `list` tells a query's ranked lists apart. With
 * `share`, the pieces prune by one cutoff; with `stream`, candidates are sent as they are found. */
#define FIELDS_rank(ONE, MANY) \
    ONE(target, target)        \
    MANY(piece, pieces)        \
    ONE(uint32, list)          \
    ONE(source, source)        \
    ONE(order, order)          \
    ONE(uint32, k)             \
    ONE(flag, share)           \
    ONE(flag, stream)
RECORD(rank);

/* Batches are numbered from 0. `packed` is as in candidate.h. */
#define FIELDS_candidates(ONE, MANY) \
    ONE(uint32, list)                \
    ONE(uint32, batch)               \
    ONE(bytes, packed)
RECORD(candidates);

#define FIELDS_cutoff(ONE, MANY) \
    ONE(uint32, list)            \
    ONE(bytes, key)
RECORD(cutoff);

#define FIELDS_effort(ONE, MANY) \
    ONE(uint32, shard)           \
    ONE(text, node)              \
    ONE(int64, took_ns)          \
    ONE(uint64, candidates)      \
    ONE(work, work)
RECORD(effort);

void effort_add(effort_t *sum, const effort_t *effort);

/* Ends a stream. Every row that was not sent ranks after `withheld`; if that is empty, all were.
 * `filled` says that it is the scanner's own k-th best, and no cutoff that it was told. */
#define FIELDS_completion(ONE, MANY) \
    ONE(receipt, receipt)            \
    ONE(uint32, list)                \
    ONE(uint32, batches)             \
    ONE(bytes, withheld)             \
    ONE(flag, filled)                \
    MANY(effort, efforts)
RECORD(completion);

/* A question to which each shard has part of the answer: the tallies of `terms`, the words that
 * start with each of `prefixes`, and if it `summarises`, the summary of the rows of `source`. */
#define FIELDS_inquiry(ONE, MANY) \
    MANY(term, terms)             \
    MANY(term, prefixes)          \
    ONE(flag, summarises)         \
    ONE(source, source)           \
    ONE(summary_plan, summary)
RECORD(inquiry);

/* Asks the aggregator to put an inquiry to these scanners, and to add up their findings.
 * `budget_ns` is its share of the request's `timeout_ms`, which its error names. */
#define FIELDS_gather(ONE, MANY)  \
    ONE(target, target)           \
    ONE(uint64, fingerprint)      \
    ONE(int64, budget_ns)         \
    ONE(int64, timeout_ms)        \
    MANY(assignment, assignments) \
    ONE(inquiry, inquiry)
RECORD(gather);

/* `culprit` is the scanner whose failure it is, if any. */
#define FIELDS_gathered(ONE, MANY) \
    ONE(failure, failure)          \
    ONE(address, culprit)          \
    MANY(tally, tallies)           \
    MANY(word_list, expansions)    \
    ONE(uint64, total)             \
    ONE(value, aggregations)
RECORD(gathered);

#define FIELDS_survey(ONE, MANY) \
    ONE(target, target)          \
    MANY(piece, pieces)          \
    ONE(inquiry, inquiry)
RECORD(survey);

#define FIELDS_findings(ONE, MANY) \
    ONE(receipt, receipt)          \
    MANY(tally, tallies)           \
    MANY(word_list, expansions)    \
    ONE(bytes, summary)
RECORD(findings);

/* What to return of a document: all of it, or with `only`, the fields `names`; its vectors only if
 * asked. Beside it, how it matches `keywords`: explained, and marked in the fields `highlight`. */
#define FIELDS_projection(ONE, MANY) \
    ONE(flag, only)                  \
    MANY(text, names)                \
    ONE(flag, vectors)               \
    ONE(keyword_plan, keywords)      \
    ONE(flag, explain)               \
    MANY(text, highlight)
RECORD(projection);

/* Whether it wants nothing of the document itself. */
static inline bool projection_is_empty(const projection_t *projection) {
    return projection->only && projection->names_count == 0;
}

/* `document` is null if there is none with the id. */
#define FIELDS_found(ONE, MANY) \
    ONE(value, document)        \
    ONE(value, explanation)     \
    ONE(value, highlights)
RECORD(found);

#define FIELDS_fetch(ONE, MANY) \
    ONE(target, target)         \
    MANY(text, ids)             \
    ONE(projection, projection)
RECORD(fetch);

/* The documents from the `first` of the ids on. */
#define FIELDS_fetched(ONE, MANY) \
    ONE(receipt, receipt)         \
    ONE(uint32, first)            \
    MANY(found, documents)
RECORD(fetched);

/* Asks for the vector of a query's text, in the one field of `schema`. */
#define FIELDS_embed(ONE, MANY) \
    ONE(schema, schema)         \
    ONE(text, text)
RECORD(embed);

/* `vector` is float32s. */
#define FIELDS_embedded(ONE, MANY) \
    ONE(failure, failure)          \
    ONE(bytes, vector)
RECORD(embedded);

/* From the shell to a role, about a message of its own that could not be queued. */
#define FIELDS_bounce(ONE, MANY) ONE(failure, failure)
RECORD(bounce);

/* Stops all work under the message's id. */
#define FIELDS_cancel(ONE, MANY) ONE(text, reason)
RECORD(cancel);

/* Number, name and body. A number is never used again. */
#define MESSAGES(M)                  \
    M(0x01, search, question)        \
    M(0x02, get, question)           \
    M(0x03, status, question)        \
    M(0x04, analyze, question)       \
    M(0x05, nodes, question)         \
    M(0x06, suggest, question)       \
    M(0x08, write, change)           \
    M(0x09, compact, question)       \
    M(0x0a, tend, question)          \
    M(0x0b, cleanup, question)       \
    M(0x0c, reshard, question)       \
    M(0x0d, verify, question)        \
    M(0x0e, profile, question)       \
    M(0x0f, answer, answer)          \
    M(0x10, want, want)              \
    M(0x11, published, published)    \
    M(0x12, spread, want)            \
    M(0x13, pulse, pulse)            \
    M(0x14, broken, broken)          \
    M(0x15, outlook, outlook)        \
    M(0x16, enrol, roster)           \
    M(0x17, look, want)              \
    M(0x18, looked, looked)          \
    M(0x19, copy, copy)              \
    M(0x1a, stock, copy)             \
    M(0x1b, copied, stocked)         \
    M(0x1c, damaged, want)           \
    M(0x20, rank, rank)              \
    M(0x21, candidates, candidates)  \
    M(0x22, cutoff, cutoff)          \
    M(0x23, completion, completion)  \
    M(0x30, gather, gather)          \
    M(0x31, survey, survey)          \
    M(0x32, findings, findings)      \
    M(0x33, gathered, gathered)      \
    M(0x40, fetch, fetch)            \
    M(0x41, fetched, fetched)        \
    M(0x42, embed, embed)            \
    M(0x43, embedded, embedded)      \
    M(0x50, cancel, cancel)          \
    M(0x51, bounce, bounce)          \
    M(0x58, upload_open, question)   \
    M(0x59, upload_part, question)   \
    M(0x5a, upload_commit, question) \
    M(0x5b, upload_abort, question)  \
    M(0x5c, load, question)          \
    M(0x5d, build, build)            \
    M(0x5e, built, built)            \
    M(0x60, commit, batch)           \
    M(0x61, committed, committed)    \
    M(0x62, renew, renew)            \
    M(0x80, overview, question)      \
    M(0x81, get_tokens, question)    \
    M(0x82, list_tokens, question)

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
