/* The writing roles of several processes on one store, run by hand under the test's clock. */
#pragma once

#include "actors/runtime/roles.h"
#include "core/base/limits.h"
#include "core/index/commit/index_writer.h"
#include "tests/support/support.h"

enum { INGESTOR, COMMITTER, RENEWER, ROLES };
enum { MOST_WRITES = LIMIT_QUEUED_WRITES + 2 };

typedef struct {
    const char *location;
    const char *bucket; /* NULL for a directory */
    store_t *store;     /* the test's own */
    int64_t now_ns;
} world_t;

typedef struct {
    bool answered;
    failure_t failure;
    outcome_t outcome;
} result_t;

typedef struct process process_t;
struct process {
    store_t *store;
    const store_methods_t *own_methods;
    store_methods_t methods;                   /* those, but for `publish` */
    void (*before_commit)(process_t *process); /* called once */
    bool loses_reply;

    outbox_t outbox;
    world_t *world;
    role_t *roles[ROLES];
    int64_t wake_ns[ROLES];
    address_t speaker;
    LIST(message_t) mail;
    result_t *results;
    size_t writes;
    size_t merge_checks;
};

/* In the order of process_new. */
extern process_t *processes[4];

/* Entries of a list of tests: one that runs on a directory, on an object store, or on each. */
extern bool on_directory, on_objects;
#define ON(kind, test) \
    { #test " on " #kind, test, NULL, NULL, &on_##kind }
#define ON_BOTH(test) ON(directory, test), ON(objects, test)

/* A new store, of the kind that ON gave the test. */
world_t *world_of(void **state);
/* Also destroys its processes. */
void world_end(world_t *world);
void let_time_pass(world_t *world, int64_t duration_ns);
size_t files_in(const world_t *world, const char *folder);
manifest_t newest_of(const world_t *world);
uint64_t documents_in(const world_t *world);
void remove_all_but_the_newest(const world_t *world);
/* Takes the lease for a holder that does nothing with it. */
lease_t squat(world_t *world);

process_t *process_new(world_t *world);
/* Delivers the role's mail and advances it. False if it had nothing to do. */
bool take_turn(process_t *process, size_t index);
/* Runs the process until it waits for time to pass. */
void run(process_t *process);
void run_after(process_t *process, int64_t duration_ns);

change_t upsert_of(const char *id);
const result_t *submit_change(process_t *process, change_t change);
/* Queues an upsert of this id. The result is filled in once the process has answered. */
const result_t *submit(process_t *process, const char *id);
void write_now(process_t *process, const char *id);
/* The write added one document. Applied a second time, it would have replaced itself. */
void assert_added(const result_t *result);
void assert_failed(const result_t *result, status_t code, const char *words);
