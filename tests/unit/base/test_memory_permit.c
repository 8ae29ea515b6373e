/* The test's thread holds the permit, while another asks for it. */
#include <pthread.h>
#include <stdatomic.h>

#include "core/base/cancel.h"
#include "core/base/memory_permit.h"
#include "tests/support/support.h"

typedef struct {
    cancellation_t cancel;
    memory_permit_t *permit;
    size_t bytes;
    bool gives_up;
    atomic_bool has_waited;
    atomic_bool has_ended;
    status_t status;
    pthread_t thread;
} rival_t;

/* Only a thread that waits is asked. */
static bool is_requested(cancellation_t *cancel) {
    rival_t *rival = (rival_t *)cancel;
    rival->has_waited = true;
    return rival->gives_up;
}

static void *ask_for_turn(void *context) {
    rival_t *rival = context;
    failure_t failure;
    cancel_watch(&rival->cancel);
    memory_permit_share(rival->permit);
    rival->status = memory_permit_acquire(rival->bytes, &failure);
    rival->has_ended = true;
    memory_permit_share(NULL);
    return NULL;
}

/* Returns once the rival waits, or has ended. */
static void start(rival_t *rival) {
    rival->cancel.is_requested = is_requested;
    assert_int_equal(pthread_create(&rival->thread, NULL, ask_for_turn, rival), 0);
    while (!rival->has_waited && !rival->has_ended) {
        sched_yield();
    }
}

static status_t finish(rival_t *rival) {
    pthread_join(rival->thread, NULL);
    return rival->status;
}

static void only_a_large_step_waits_and_it_can_give_up(void **state) {
    (void)state;
    memory_permit_t *permit = memory_permit_new();
    memory_permit_share(permit);
    assert_ok(memory_permit_acquire(MEMORY_PERMIT_BYTES, &err));
    assert_ok(memory_permit_acquire(MEMORY_PERMIT_BYTES, &err));
    rival_t small = {.permit = permit, .bytes = MEMORY_PERMIT_BYTES - 1, .gives_up = true};
    rival_t impatient = {.permit = permit, .bytes = MEMORY_PERMIT_BYTES, .gives_up = true};
    rival_t patient = {.permit = permit, .bytes = MEMORY_PERMIT_BYTES};
    start(&patient);
    start(&small);
    start(&impatient);
    assert_int_equal(finish(&small), STATUS_OK);
    assert_int_equal(finish(&impatient), STATUS_INCOMPLETE);
    assert_false(patient.has_ended);

    memory_permit_release();
    assert_ok(memory_permit_acquire(MEMORY_PERMIT_BYTES, &err));
    assert_true(patient.has_ended);
    assert_int_equal(finish(&patient), STATUS_OK);
    memory_permit_share(NULL);
    memory_permit_destroy(&permit);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_large_step_waits_and_it_can_give_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
