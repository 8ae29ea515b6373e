/* The test's thread holds the turn, while another asks for it. */
#include <pthread.h>
#include <stdatomic.h>

#include "core/base/cancel.h"
#include "core/base/memory_turn.h"
#include "tests/support/support.h"

typedef struct {
    cancellation_t cancel;
    memory_turn_t *turn;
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
    memory_turn_share(rival->turn);
    rival->status = memory_turn_take(rival->bytes, &failure);
    rival->has_ended = true;
    memory_turn_share(NULL);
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
    memory_turn_t *turn = memory_turn_new();
    memory_turn_share(turn);
    assert_ok(memory_turn_take(MEMORY_TURN_BYTES, &err));
    assert_ok(memory_turn_take(MEMORY_TURN_BYTES, &err));
    rival_t small = {.turn = turn, .bytes = MEMORY_TURN_BYTES - 1, .gives_up = true};
    rival_t impatient = {.turn = turn, .bytes = MEMORY_TURN_BYTES, .gives_up = true};
    rival_t patient = {.turn = turn, .bytes = MEMORY_TURN_BYTES};
    start(&patient);
    start(&small);
    start(&impatient);
    assert_int_equal(finish(&small), STATUS_OK);
    assert_int_equal(finish(&impatient), STATUS_INCOMPLETE);
    assert_false(patient.has_ended);

    memory_turn_release();
    assert_ok(memory_turn_take(MEMORY_TURN_BYTES, &err));
    assert_true(patient.has_ended);
    assert_int_equal(finish(&patient), STATUS_OK);
    memory_turn_share(NULL);
    memory_turn_destroy(&turn);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_large_step_waits_and_it_can_give_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
