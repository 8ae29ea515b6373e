#include "tests/faults/strikes.h"

#include "tests/support/support.h"

strike_t strike_conclude(const char *command, size_t number, status_t status,
                         const failure_t *failure) {
    const char *call = injector_struck();
    injector_arm(FAULT_FAILURE, 0);
    const char *title =
        arena_printf(test_arena(), "%s, struck at call %zu (%s), said \"%s\"", command, number,
                     call ? call : "none", status ? failure->message : "ok")
            .data;
    bool is_a_fault =
        status == STATUS_IO || status == STATUS_UNAVAILABLE || status == STATUS_INCOMPLETE;
    require(!status || (call && is_a_fault), "%s, as %s", title, status_name(status));
    return (strike_t){call != NULL, title};
}

const char *bucket_named_after(const char *folder) {
    return arena_printf(test_arena(), "memory:/%s", strrchr(folder, '/')).data;
}
