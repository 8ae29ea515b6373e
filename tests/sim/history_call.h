/* What the parts of history.h share: one request and what became of it. */
#pragma once

#include <inttypes.h>

#include "tests/sim/history.h"

/* The title of each write's own document, and of no other. */
#define OWN_TITLE "zq"

#define check(history, condition, format, ...)       \
    require(condition, "at %" PRId64 " ms: " format, \
            sim_now_ns((history)->cluster->sim) / MILLISECOND_NS, __VA_ARGS__)

typedef struct call {
    message_type_t type; /* of the message that is awaited */
    uint32_t node;
    uint64_t id; /* 0 once it is over */

    value_t upserts; /* the last is the write's own document */
    value_t deletes;
    uint64_t applied; /* in this version */
    slice_t upload;   /* its id, once it is open */
    slice_t lines;    /* the upserts, for a load or an upload */
    bool refused;     /* for certain */
    bool acknowledged;
    bool restores;

    ask_t ask;
    value_t meant;
    value_t spelled;
    uint32_t k;
    size_t passed;          /* on earlier pages */
    uint64_t least_version; /* and after the first page, the only one */
    bool is_promised;
    bool is_doomed; /* it went to a node whose store is lost, and must fail */
    bool failed_over[PHASES];
} call_t;

#define FOR_EACH_CALL(call, history)                   \
    for (call_t **at_ = (history)->calls.items, *call; \
         at_ && at_ < (history)->calls.items + (history)->calls.count && (call = *at_); at_++)

call_t *call_new(history_t *history, message_type_t type, uint32_t node);
void call_send(history_t *history, call_t *call, message_t *request);
/* Whether a fault that the cluster has had may fail any request in this way. */
bool history_explains(const history_t *history, const failure_t *failure);

/* history_reads.c */
void judge_read(history_t *history, call_t *call, const answer_t *answer);

/* history_writes.c */
void write_first(history_t *history);
void judge_change(history_t *history, call_t *call, const answer_t *answer);
/* Notes which writes the store's new versions have. */
void read_store(history_t *history);
value_t documents_at(const history_t *history, uint64_t version, arena_t *arena);
