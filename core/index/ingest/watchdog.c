#include "core/index/ingest/watchdog.h"

#include "core/base/system.h"
#include "core/index/commit/tokens.h"
#include "core/io/store/space.h"

#define SPACE_INTERVAL_NS (10 * MILLISECOND_NS)
#define TOKEN_INTERVAL_NS (500 * MILLISECOND_NS)

/* A token that cannot be read now is left to the commit. No check starts during another,
 * though the store's own calls come back here. */
static bool is_requested(cancellation_t *cancel) {
    guard_t *guard = (guard_t *)cancel;
    int64_t now_ns = clock_now_ns();
    failure_t failure;
    if (!guard->failure.code && now_ns >= guard->next_token_ns) {
        guard->next_token_ns = INT64_MAX;
        if (tokens_require_newest(&guard->tokens, guard->store, guard->token, &failure) ==
            STATUS_UNAUTHORIZED) {
            guard->failure = failure;
        }
        guard->next_token_ns = clock_now_ns() + TOKEN_INTERVAL_NS;
    }
    if (!guard->failure.code && now_ns >= guard->next_space_ns) {
        guard->next_space_ns = now_ns + SPACE_INTERVAL_NS;
        if (guard->adds_data && store_require_space(guard->store, SPACE_TO_FINISH, 0, &failure)) {
            guard->failure = failure;
        } else if (guard->outer && guard->outer->is_requested(guard->outer)) {
            failure_format(&guard->failure, STATUS_INCOMPLETE, "the job was cancelled");
        }
    }
    return guard->failure.code != STATUS_OK;
}

status_t guard_begin(guard_t *guard, store_t *store, memory_turn_t *turn, slice_t token,
                     bool adds_data, failure_t *err) {
    *guard = (guard_t){.cancel = {.is_requested = is_requested},
                       .store = store,
                       .token = token,
                       .adds_data = adds_data};
    is_requested(&guard->cancel);
    guard->outer = cancel_watch(&guard->cancel);
    memory_turn_share(turn);
    *err = guard->failure;
    return err->code;
}

status_t guard_end(guard_t *guard, status_t status, failure_t *err) {
    memory_turn_share(NULL);
    cancel_watch(guard->outer);
    snapshot_release(&guard->tokens);
    if (status && guard->failure.code) {
        *err = guard->failure;
        return failure_code(err);
    }
    return status;
}
