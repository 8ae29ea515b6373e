/* On an object store, the process that creates the file named by the next generation has the lease.
 * Its renewals and its release are files too, named to sort after it and before the next
 * generation:
 *
 *     00000000000000000007   00000000000000000007.00000000000000000002   ….released
 *
 * So the last file of a listing says who has the lease, and its age, on the store's own clock, says
 * whether that has lapsed. */
#include "core/io/store/lease.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/number.h"

#define GENERATION_NAME LEASE_FOLDER "/%020" PRIu64
#define RENEWAL_NAME GENERATION_NAME ".%020" PRIu64
#define RELEASED ".released"

enum { DIGITS = 20, GENERATION_END = sizeof LEASE_FOLDER + DIGITS };

typedef struct {
    uint64_t generation; /* 0 if there has been none */
    bool released;
    int64_t age_ns;
} lease_state_t;

lease_t lease_open(store_t *store, uint64_t holder_id, int64_t duration_ns) {
    return (lease_t){.store = store, .holder_id = holder_id, .duration_ns = duration_ns, .fd = -1};
}

/* The folder of versions is what is locked, since every database has it. */
static status_t lock_directory(lease_t *lease, failure_t *err) {
    if (lease->fd < 0) {
        TRY(store_open_file(lease->store, STORE_VERSIONS, &lease->fd, err));
    }
    lease->held = flock(lease->fd, LOCK_EX | LOCK_NB) == 0;
    return lease->held || errno == EWOULDBLOCK
               ? STATUS_OK
               : failure_errno(err, "lock %s/" STORE_VERSIONS, lease->store->location);
}

/* 0 for a file that is no part of a lease. */
static uint64_t generation_of(slice_t name) {
    int64_t number;
    bool fits = name.size >= GENERATION_END &&
                number_parse_int((slice_t){name.data + sizeof LEASE_FOLDER, DIGITS}, &number);
    return fits && number > 0 ? (uint64_t)number : 0;
}

static lease_state_t latest_state(const listing_t *listing) {
    for (size_t i = listing->count; i-- > 0;) {
        const struct listed_file *file = &listing->files[i];
        uint64_t generation = generation_of(file->name);
        if (generation) {
            return (lease_state_t){generation,
                                   slice_is(slice_from(file->name, GENERATION_END), RELEASED),
                                   listing->now_ns - file->modified_ns};
        }
    }
    return (lease_state_t){.released = true};
}

static void prune(store_t *store, const listing_t *listing, uint64_t generation) {
    for (size_t i = 0; i < listing->count; i++) {
        slice_t name = listing->files[i].name;
        failure_t harmless;
        if (generation_of(name) < generation && store_remove(store, name.data, &harmless)) {
            return;
        }
    }
}

static status_t claim_generation(lease_t *lease, uint64_t floor, arena_t *arena, failure_t *err) {
    store_t *store = lease->store;
    listing_t listing;
    TRY(store_list(store, LEASE_FOLDER, &listing, arena, err));
    lease_state_t last = latest_state(&listing);
    if (!last.released && last.age_ns < lease->duration_ns &&
        last.generation != lease->generation) {
        return STATUS_OK;
    }
    uint64_t generation = (last.generation > floor ? last.generation : floor) + 1;
    status_t status = store_put(store, arena_printf(arena, GENERATION_NAME, generation).data,
                                arena_printf(arena, "%016" PRIx64 "\n", lease->holder_id), err);
    if (status) {
        return status == STATUS_CONFLICT ? STATUS_OK : status;
    }
    /* The name may have been free only because it was pruned. Then a later one is there. */
    TRY(store_list(store, LEASE_FOLDER, &listing, arena, err));
    if (latest_state(&listing).generation == generation) {
        lease->held = true;
        lease->generation = generation;
        lease->needs_fence = !last.released;
        prune(store, &listing, generation);
    }
    return STATUS_OK;
}

status_t lease_acquire(lease_t *lease, uint64_t floor, failure_t *err) {
    assert(!lease->held);
    if (!lease->store->leases_lapse) {
        return lock_directory(lease, err);
    }
    arena_t arena = {0};
    status_t status = claim_generation(lease, floor, &arena, err);
    arena_free(&arena);
    return status ? failure_wrap(err, "take the lease") : STATUS_OK;
}

void lease_release(lease_t *lease) {
    if (lease->held && !lease->store->leases_lapse) {
        flock(lease->fd, LOCK_UN);
    } else if (lease->held && !lease->needs_fence) {
        char name[GENERATION_END + sizeof RELEASED];
        snprintf(name, sizeof name, GENERATION_NAME RELEASED, lease->generation);
        failure_t ignored;
        ignored.code = store_put(lease->store, name, SLICE("\n"), &ignored);
    }
    /* A forked child has a copy of the descriptor. If that were locked again and this process then
     * killed, the lock would last as long as the child. */
    if (lease->fd >= 0) {
        close(lease->fd);
        lease->fd = -1;
    }
    lease->held = false;
    lease->needs_fence = false;
}

status_t lease_renew(store_t *store, uint64_t generation, uint64_t renewal, failure_t *err) {
    char name[GENERATION_END + sizeof "." + DIGITS];
    snprintf(name, sizeof name, RENEWAL_NAME, generation, renewal);
    TRY(store_put(store, name, SLICE("\n"), err));
    snprintf(name, sizeof name, RENEWAL_NAME, generation, renewal - 1);
    return renewal > 1 ? store_remove(store, name, err) : STATUS_OK;
}
