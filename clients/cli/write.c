/* `tutti write`. */
#include "clients/cli/requests.h"

static status_t run(call_t *call, failure_t *err) {
    TRY(call_expect(call, 0, 0, NULL, err));
    if (!arguments_has(&call->arguments, FLAG_REQUESTS)) {
        return failure_set(err, STATUS_INVALID,
                           "give --requests FILE, or --requests - for standard input");
    }
    return requests_answer(call, OPERATION_write, err);
}

const command_t write_command = {
    "write", "delete, upsert and patch documents; each line is one atomic write",
    "DB --requests FILE [--parallel N]", WITH(REQUESTS) | SIDECAR_FLAGS | WITH(PARALLEL), run};
