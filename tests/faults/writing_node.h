/* The writing roles of one server on one thread, over a folder whose disk the test can fill, and
 * with the test as their client, their replica and their clock. */
#pragma once

#include "actors/runtime/roles.h"
#include "tests/support/support.h"

enum { DISK_BYTES = 64 << 20, MOST_REQUESTS = 512 };

typedef struct {
    bool answered;
    answer_t answer;
} reply_t;

typedef struct {
    outbox_t outbox;
    store_t *store;
    const store_methods_t *plain;
    store_methods_t methods;
    node_t *node;
    LIST(message_t) mail;
    int64_t *wake_ns;
    address_t speaker;
    reply_t *replies;
    uint64_t requests;
    LIST(alert_t) alerts; /* that stand */

    /* For the test to set. */
    uint64_t free_bytes; /* as the disk reports */
    bool is_over_quota;  /* which it does not: no draft can be made, unless the reserve goes */
    bool has_reserve;
    const char *failing_folder; /* whose files cannot be removed */
    int merge_errno;            /* with which a maintenance worker's drafts fail, unless it is 0 */
    bool holds_preparers;       /* their messages wait */
    bool holds_maintenance_workers;
    bool holds_builders;
    size_t files_opened;
} writing_node_t;

/* There is one at a time. */
writing_node_t *writing_node_start(void);
void writing_node_stop(writing_node_t *self);

/* Sends a request to its worker. The reply's id is its place among the replies. */
const reply_t *send_request(writing_node_t *self, message_t request);
void send_cancel(writing_node_t *self, const reply_t *reply, actor_kind_t worker);
/* One turn of each role that has anything to do; false if none had. */
bool take_turns(writing_node_t *self);
/* Until all wait for time to pass. */
void settle(writing_node_t *self);
void pass_seconds(writing_node_t *self, int64_t seconds);

/* JSON is written as for test_json. A write is to the collection "books". */
message_t write_of(const char *json);
message_t question_of(message_type_t type, value_t body);
/* Sends a request, and settles. It must have been answered by then. */
const answer_t *ask(writing_node_t *self, message_t request);
const value_t *ask_ok(writing_node_t *self, message_t request);
void assert_refused(const answer_t *answer, status_t code, const char *words);

/* Makes a stored token with this id, or revokes it. */
message_t token_change(const char *id, bool revokes);
/* NULL if it does not stand. */
const alert_t *find_alert(const writing_node_t *self, const char *task);
size_t count_stored(const writing_node_t *self, const char *folder);
