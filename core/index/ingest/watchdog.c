#include "core/index/ingest/watchdog.h"

#include "core/base/system.h"
#include "core/index/commit/tokens.h"
#include "core/io/store/space.h"

#define SPACE_INTERVAL_NS (10 * MILLISECOND_NS)
#define TOKEN_INTERVAL_NS (500 * MILLISECOND_NS)

/* If the tokens cannot be read now, the commit checks them. The store's calls poll for cancellation
 * and so come back here: `next_token_ns` keeps a check from starting inside another. */
static bool is_requested(cancellation_t *cancel) {
    watchdog_t *watchdog = (watchdog_t *)cancel;
    int64_t now_ns = clock_now_ns();
    failure_t failure;
    if (!watchdog->failure.code && now_ns >= watchdog->next_token_ns) {
        watchdog->next_token_ns = INT64_MAX;
        if (tokens_require_newest(&watchdog->tokens, watchdog->store, watchdog->token, &failure) ==
            STATUS_UNAUTHORIZED) {
            watchdog->failure = failure;
        }
        watchdog->next_token_ns = clock_now_ns() + TOKEN_INTERVAL_NS;
    }
    if (!watchdog->failure.code && now_ns >= watchdog->next_space_ns) {
        watchdog->next_space_ns = now_ns + SPACE_INTERVAL_NS;
        if (watchdog->adds_data &&
            store_require_space(watchdog->store, SPACE_TO_FINISH, 0, &failure)) {
            watchdog->failure = failure;
        } else if (watchdog->outer && watchdog->outer->is_requested(watchdog->outer)) {
            failure_format(&watchdog->failure, STATUS_INCOMPLETE, "the job was cancelled");
        }
    }
    return watchdog->failure.code != STATUS_OK;
}

status_t watchdog_begin(watchdog_t *watchdog, store_t *store, memory_permit_t *memory_permit,
                        slice_t token, bool adds_data, failure_t *err) {
    *watchdog = (watchdog_t){.cancel = {.is_requested = is_requested},
                             .store = store,
                             .token = token,
                             .adds_data = adds_data};
    is_requested(&watchdog->cancel);
    watchdog->outer = cancel_watch(&watchdog->cancel);
    memory_permit_share(memory_permit);
    *err = watchdog->failure;
    return err->code;
}

status_t watchdog_end(watchdog_t *watchdog, status_t status, failure_t *err) {
    memory_permit_share(NULL);
    cancel_watch(watchdog->outer);
    snapshot_release(&watchdog->tokens);
    if (status && watchdog->failure.code) {
        *err = watchdog->failure;
        return failure_code(err);
    }
    return status;
}
