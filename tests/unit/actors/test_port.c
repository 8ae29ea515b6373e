/* A send that really bounces, because the process has no descriptor left for its socket. */
#include <sys/resource.h>

#include "actors/runtime/port.h"
#include "actors/runtime/role.h"
#include "tests/support/support.h"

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
            port_wait(ports[1], -1, -1);
        }
    }
    port_destroy(&ports[0]);
    port_destroy(&ports[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_bounces_arrives_later_and_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
