/* Real ports: no message is lost, and no thread sleeps through one. */
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "actors/runtime/port.h"
#include "actors/runtime/role.h"
#include "tests/support/support.h"

/* The send bounces because the process has no descriptor left for its socket. */
static void what_bounces_arrives_later_and_in_order(void **state) {
    (void)state;
    address_t recipient = address_of(0, ACTOR_REPLICA, 0);
    port_t *ports[2];
    assert_ok(port_open(&ports[0], 1, address_of(0, ACTOR_COPIER, 0), &err));
    assert_ok(port_open(&ports[1], 1, recipient, &err));

    struct rlimit files;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max}), 0);
    port_post(ports[0], MESSAGE(version_request, recipient, 1, .version = 0));
    int64_t retry_ns = port_retry(ports[0], 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
    assert_true(retry_ns != NEVER_NS);

    port_post(ports[0], MESSAGE(version_request, recipient, 2, .version = 0));
    assert_true(port_retry(ports[0], retry_ns) == NEVER_NS);
    for (uint64_t id = 1; id <= 2;) {
        const message_t *message = port_receive(ports[1]);
        if (message) {
            assert_int_equal(message->id, id++);
        } else {
            port_wait(ports[1], -1);
        }
    }
    port_destroy(&ports[0]);
    port_destroy(&ports[1]);
}

static const message_t *await_message(port_t *port) {
    const message_t *message;
    while (!(message = port_receive(port))) {
        port_wait(port, -1);
    }
    return message;
}

enum { ECHO_FLEET = 2, ECHO_CALLERS = 6, ECHOES = 2000 };

/* The callers use both of a coordinator's ROUTERs, and wait in both ways. */
static void *call_echo(void *argument) {
    uint32_t index = *(uint32_t *)argument;
    address_t echo = address_of(0, ACTOR_COORDINATOR, 0);
    port_t *port;
    failure_t failure;
    status_t status = port_open(
        &port, ECHO_FLEET, address_of(0, index % 2 ? ACTOR_CLIENT : ACTOR_COPIER, index), &failure);
    int silent[2];
    require(!status && !pipe(silent), "caller %u cannot start", index);
    for (uint64_t id = 0; id < ECHOES; id++) {
        status = port_send(port, MESSAGE(credit, echo, id, .list = index), &failure);
        const message_t *reply;
        while (!(reply = port_receive(port))) {
            if (id % 7 < index) {
                port_wait_or_read(port, silent[0]);
            } else {
                port_wait(port, -1);
            }
        }
        require(!status && reply->id == id && reply->credit.list == index, "a wrong echo");
    }
    close(silent[0]);
    close(silent[1]);
    port_destroy(&port);
    return NULL;
}

/* Nobody has a timeout, so one lost wake-up would hang this. */
static void every_message_wakes_its_recipient(void **state) {
    (void)state;
    pthread_t threads[ECHO_CALLERS];
    uint32_t indexes[ECHO_CALLERS];
    for (uint32_t i = 0; i < ECHO_CALLERS; i++) {
        indexes[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, call_echo, &indexes[i]), 0);
    }
    port_t *echo;
    assert_ok(port_open(&echo, ECHO_FLEET, address_of(0, ACTOR_COORDINATOR, 0), &err));
    for (int i = 0; i < ECHO_CALLERS * ECHOES; i++) {
        message_t reply = *await_message(echo);
        reply.to = reply.from;
        port_post(echo, &reply);
    }
    port_flush(echo);
    for (size_t i = 0; i < ECHO_CALLERS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    assert_null(port_receive(echo));
    port_destroy(&echo);
}

static void a_message_may_be_sent_before_its_port_opens(void **state) {
    (void)state;
    address_t address = address_of(0, ACTOR_REPLICA, 0);
    port_t *sender;
    port_t *port;
    port_t *twin;
    assert_ok(port_open(&sender, 3, address_of(0, ACTOR_COPIER, 0), &err));
    assert_ok(port_send(sender, MESSAGE(credit, address, 1, .list = 0), &err));
    assert_ok(port_open(&port, 3, address, &err));
    assert_int_equal(await_message(port)->id, 1);

    /* A failed attempt at the same address leaves its doorbell to new senders. */
    assert_fails(port_open(&twin, 3, address, &err), STATUS_IO, "open a socket");
    assert_ok(port_send(port, MESSAGE(credit, address, 2, .list = 0), &err));
    assert_non_null(port_receive(port));
    port_destroy(&sender);
    port_destroy(&port);
}

enum { CUTOFF_FLEET = 4, CUTOFFS = 500 };

/* Acknowledges each cutoff, until it is interrupted. */
static void *acknowledge_cutoffs(void *argument) {
    port_t *port = argument;
    while (!port_is_interrupted(port)) {
        for (const message_t *cutoff; (cutoff = port_receive(port));) {
            port_post(port, MESSAGE(credit, cutoff->from, cutoff->id, .list = 0));
        }
        port_wait(port, -1);
    }
    return NULL;
}

/* A cutoff is only a hint, so no search would show that its scanners had slept through it. */
static void a_cutoff_wakes_every_scanner_and_so_does_an_interrupt(void **state) {
    (void)state;
    port_t *coordinator;
    port_t *scanners[2];
    pthread_t threads[COUNT_OF(scanners)];
    assert_ok(port_open(&coordinator, CUTOFF_FLEET, address_of(0, ACTOR_COORDINATOR, 0), &err));
    for (uint32_t i = 0; i < COUNT_OF(scanners); i++) {
        assert_ok(port_open(&scanners[i], CUTOFF_FLEET, address_of(0, ACTOR_SCANNER, i), &err));
        assert_int_equal(pthread_create(&threads[i], NULL, acknowledge_cutoffs, scanners[i]), 0);
    }
    address_t broadcast = address_of(0, ACTOR_BROADCAST, BROADCAST_OWN);
    for (uint64_t id = 0; id < CUTOFFS; id++) {
        port_post(coordinator, MESSAGE(cutoff, broadcast, id, .list = 0));
        for (size_t i = 0; i < COUNT_OF(scanners); i++) {
            assert_int_equal(await_message(coordinator)->id, id);
        }
    }
    for (uint32_t i = 0; i < COUNT_OF(scanners); i++) {
        port_interrupt(scanners[i]);
        assert_int_equal(pthread_join(threads[i], NULL), 0);

        /* A count that outlived its messages would keep an idle scanner spinning. */
        doorbell_t *bell = doorbell_acquire(CUTOFF_FLEET, address_of(0, ACTOR_SCANNER, i));
        assert_null(port_receive(scanners[i]));
        assert_int_equal(doorbell_unread(bell, INPUT_BROADCAST), 0);
        doorbell_release(&bell);
        port_destroy(&scanners[i]);
    }
    port_destroy(&coordinator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_bounces_arrives_later_and_in_order),
        cmocka_unit_test(every_message_wakes_its_recipient),
        cmocka_unit_test(a_message_may_be_sent_before_its_port_opens),
        cmocka_unit_test(a_cutoff_wakes_every_scanner_and_so_does_an_interrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
