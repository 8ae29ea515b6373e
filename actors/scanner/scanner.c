/* The shard scanner takes its tasks in turn, a slice each, so that a long scan never holds up a
 * cutoff, a cancellation or a short query. A task whose version is not yet open waits for the
 * replica: it never reads another version.
 *
 * Tasks that have already run long get only a quarter of the time while short ones can run. So a
 * short task waits for at most one slice of theirs, however many there are. */
#include "actors/runtime/roles.h"
#include "actors/runtime/spare_arenas.h"
#include "actors/scanner/task.h"
#include "proto/receipt.h"

#define SHORT_TASK_NS (2 * MILLISECOND_NS)

enum { SHORT_TO_LONG_TIME = 3 };

typedef enum { TASK_SHORT, TASK_LONG, TASK_LENGTHS } task_length_t;

typedef struct {
    role_t role;
    snapshot_cache_t *cache;
    uint64_t fingerprint;
    LIST(task_t *) tasks;
    size_t turns[TASK_LENGTHS]; /* where the search for the next task of each length begins */
    size_t counts[TASK_LENGTHS];
    int64_t long_due_ns;
    shared_scan_t shared_scan;
    task_t *stepped; /* the task that ran last, until its step has been timed */
    spare_arenas_t spares;
} scanner_t;

static task_length_t length_of(const task_t *task) {
    return task->worked_ns > SHORT_TASK_NS ? TASK_LONG : TASK_SHORT;
}

static void remove_task(scanner_t *scanner, size_t index) {
    task_t **tasks = scanner->tasks.items;
    task_t *task = tasks[index];
    memmove(tasks + index, tasks + index + 1, (--scanner->tasks.count - index) * sizeof *tasks);
    for (task_length_t length = 0; length < TASK_LENGTHS; length++) {
        scanner->turns[length] -= index < scanner->turns[length];
    }
    scanner->counts[length_of(task)]--;

    task->kind->release(task);
    snapshot_release(&task->snapshot);
    spare_arenas_give(&scanner->spares, &task->arena);
    scanner->stepped = scanner->stepped == task ? NULL : scanner->stepped;
    free(task);
}

/* Gives the task its version, or asks the replica for it. */
static void pin(scanner_t *scanner, task_t *task, outbox_t *outbox) {
    uint64_t version = task->target->version;
    task->snapshot = snapshot_cache_borrow(scanner->cache, version, outbox->now_ns);
    if (!task->snapshot) {
        address_t replica = address_sibling(scanner->role.address, ACTOR_REPLICA);
        outbox_send(outbox,
                    MESSAGE(version_request, replica, task->request.id, .version = version));
        return;
    }
    const manifest_t *manifest = snapshot_manifest(task->snapshot);
    task->receipt.version = manifest->version;
    slice_t name = task->target->collection; /* may name an internal collection */
    task->collection = manifest_collection(manifest, name);
    if (task->collection ||
        !manifest_require(manifest, name, false, &task->collection, &task->receipt.failure)) {
        task->receipt.fingerprint =
            fingerprint_of_collection(scanner->fingerprint, manifest, task->collection);
    }
}

static task_t *task_new(scanner_t *scanner, const task_kind_t *kind, const message_t *request) {
    task_t *task = zalloc(sizeof *task);
    task->kind = kind;
    task->shared_scan = &scanner->shared_scan;
    task->arena = spare_arenas_take(&scanner->spares);
    task->state = arena_alloc(&task->arena, 1, kind->state_size);
    message_clone(&task->request, request, &task->arena);
    task->target = kind == &rank_task    ? &task->request.rank.target
                   : kind == &stats_task ? &task->request.shard_stats_request.target
                                         : &task->request.fetch.target;
    return task;
}

/* Delivers a message that has the task's id. Returns false if the task must be dropped. */
static bool deliver(scanner_t *scanner, task_t *task, const message_t *message, outbox_t *outbox) {
    bool from_requester = message->from == task->request.from;
    if (message->type == MESSAGE_cutoff && from_requester && task->kind == &rank_task) {
        rank_task_raise_cutoff(task, &message->cutoff);
    } else if (message->type == MESSAGE_credit && from_requester && task->credits_owed) {
        task->credits_owed -=
            task->kind != &rank_task || task->request.rank.list == message->credit.list;
    } else if (message->type == MESSAGE_published && !task->snapshot &&
               !task->receipt.failure.code) {
        task->receipt.failure = message->published.failure;
        if (!task->receipt.failure.code) {
            pin(scanner, task, outbox);
        }
    }
    return !(message->type == MESSAGE_cancel && from_requester);
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    scanner_t *scanner = (scanner_t *)role;
    const task_kind_t *kind = message->type == MESSAGE_rank                  ? &rank_task
                              : message->type == MESSAGE_shard_stats_request ? &stats_task
                              : message->type == MESSAGE_fetch               ? &fetch_task
                                                                             : NULL;
    if (kind) {
        task_t *task = task_new(scanner, kind, message);
        list_push(&scanner->tasks, task);
        scanner->counts[TASK_SHORT]++;
        pin(scanner, task, outbox);
        return;
    }
    for (size_t i = scanner->tasks.count; i-- > 0;) {
        task_t *task = scanner->tasks.items[i];
        if (task->request.id == message->id && !deliver(scanner, task, message, outbox)) {
            remove_task(scanner, i);
        }
    }
}

static bool is_paused(const task_t *task) {
    return task->credits_owed >= MOST_CREDITS_OWED;
}

/* When the task can next run if no message comes for it. A paused task runs only to time out. */
static int64_t ready_ns(const task_t *task) {
    if (is_paused(task)) {
        bool is_remote = address_node(task->request.from) != address_node(task->request.to);
        return is_remote ? task->stepped_ns + LIMIT_CREDIT_WAIT_S * SECOND_NS : NEVER_NS;
    }
    return task->snapshot || task->receipt.failure.code ? INT64_MIN : NEVER_NS;
}

static int64_t first_ready_ns(const scanner_t *scanner) {
    int64_t first_ns = NEVER_NS;
    for (size_t i = 0; i < scanner->tasks.count; i++) {
        first_ns = MINIMUM(first_ns, ready_ns(scanner->tasks.items[i]));
    }
    return first_ns;
}

/* Advances the turn of that length to a runnable task and returns it; NULL if there is none. */
static size_t *find_turn(scanner_t *scanner, task_length_t length, int64_t now_ns) {
    size_t *turn = &scanner->turns[length];
    for (size_t tried = 0; scanner->counts[length] && tried < scanner->tasks.count;
         tried++, ++*turn) {
        *turn %= scanner->tasks.count;
        const task_t *task = scanner->tasks.items[*turn];
        if (length_of(task) == length && ready_ns(task) <= now_ns) {
            return turn;
        }
    }
    return NULL;
}

static void time_last_step(scanner_t *scanner, int64_t now_ns) {
    task_t *task = scanner->stepped;
    scanner->stepped = NULL;
    scanner->counts[length_of(task)]--;
    task->last_step_ns = now_ns - task->stepped_ns;
    task->worked_ns += task->last_step_ns;
    scanner->counts[length_of(task)]++;
    if (length_of(task) == TASK_LONG) {
        scanner->long_due_ns = now_ns + SHORT_TO_LONG_TIME * task->last_step_ns;
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    scanner_t *scanner = (scanner_t *)role;
    if (scanner->stepped) {
        time_last_step(scanner, outbox->now_ns);
    }
    bool long_first = outbox->now_ns > scanner->long_due_ns;
    size_t *turn = find_turn(scanner, long_first ? TASK_LONG : TASK_SHORT, outbox->now_ns);
    turn = turn ? turn : find_turn(scanner, long_first ? TASK_SHORT : TASK_LONG, outbox->now_ns);
    if (!turn) {
        return first_ready_ns(scanner);
    }
    task_t *task = scanner->stepped = scanner->tasks.items[*turn];
    task->stepped_ns = outbox->now_ns;
    failure_t *failure = &task->receipt.failure;
    if (is_paused(task)) {
        failure_format(failure, STATUS_INCOMPLETE,
                       "the node that asked has taken no results for %d s", LIMIT_CREDIT_WAIT_S);
    }
    bool done = false;
    if (failure->code || task->kind->step(task, &done, outbox, failure) || done) {
        if (failure->code == STATUS_CORRUPT) {
            outbox_send(outbox, MESSAGE(damaged, address_sibling(role->address, ACTOR_REPLICA), 0,
                                        .version = task->target->version));
        }
        task->kind->finish(task, outbox);
        remove_task(scanner, *turn);
    } else {
        ++*turn;
    }
    return scanner->tasks.count ? outbox->now_ns : NEVER_NS;
}

static void destroy(role_t *role) {
    scanner_t *scanner = (scanner_t *)role;
    while (scanner->tasks.count) {
        remove_task(scanner, scanner->tasks.count - 1);
    }
    free(scanner->tasks.items);
    shared_scan_free(&scanner->shared_scan);
    spare_arenas_free(&scanner->spares);
    free(scanner);
}

role_t *scanner_new(const role_setup_t *setup, uint32_t index) {
    scanner_t *scanner = zalloc(sizeof *scanner);
    scanner->role =
        (role_t){address_of(setup->node, ACTOR_SCANNER, index), receive, advance, destroy};
    scanner->cache = setup->cache;
    scanner->fingerprint = setup->fingerprint;
    return &scanner->role;
}
