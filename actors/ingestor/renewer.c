/* The renewer keeps a lease on an object store from lapsing. It does nothing else, so that no
 * commit or merge can make it late. */
#include "actors/runtime/roles.h"
#include "core/io/store/lease.h"

/* So that several may fail before the lease lapses. */
enum { RENEWALS_PER_LEASE = 4 };

typedef struct {
    role_t role;
    store_t *store;
    int64_t period_ns;
    uint64_t generation;
    uint64_t renewals;
    int64_t due_ns;
} renewer_t;

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    renewer_t *renewer = (renewer_t *)role;
    if (message->type == MESSAGE_renew) {
        renewer->generation = message->renew.generation;
        renewer->renewals = 0;
        renewer->due_ns = renewer->generation ? outbox->now_ns + renewer->period_ns : NEVER_NS;
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    renewer_t *renewer = (renewer_t *)role;
    if (outbox->now_ns >= renewer->due_ns) {
        /* If the lease lapses after all, the committer is fenced and finds out. */
        failure_t missed;
        missed.code =
            lease_renew(renewer->store, renewer->generation, ++renewer->renewals, &missed);
        renewer->due_ns = outbox->now_ns + renewer->period_ns;
    }
    return renewer->due_ns;
}

role_t *renewer_new(const role_setup_t *setup) {
    renewer_t *renewer = zalloc(sizeof *renewer);
    renewer->role =
        (role_t){address_of(setup->node, ACTOR_RENEWER, 0), receive, advance, role_free};
    renewer->store = setup->store;
    renewer->period_ns = setup->lease_ns / RENEWALS_PER_LEASE;
    renewer->due_ns = NEVER_NS;
    return &renewer->role;
}
