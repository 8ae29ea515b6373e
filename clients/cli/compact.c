/* `tutti compact` and `tutti reshard`. */
#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/limits.h"

static status_t merge(call_t *call, operation_id_t operation, value_t request, const char *done,
                      failure_t *err) {
    value_t answer;
    TRY(call_expect(call, 0, 0, NULL, err));
    TRY(call_ask(call, operation, request, &answer, err));
    if (call->json) {
        print_json(stdout, &answer);
    } else {
        printf("version %" PRId64 ": %s\n", value_get(&answer, "version")->integer, done);
    }
    return STATUS_OK;
}

static status_t compact(call_t *call, failure_t *err) {
    return merge(call, OPERATION_compact, (value_t){0}, "compacted", err);
}

static status_t reshard(call_t *call, failure_t *err) {
    uint32_t shards = 0;
    TRY(arguments_number(&call->arguments, FLAG_SHARDS, 1, LIMIT_SHARDS, &shards, err));
    if (!shards) {
        return failure_set(err, STATUS_INVALID, "say how many shards, with --shards N");
    }
    value_t request = value_with("shards", value_int(shards), &call->arena);
    slice_t done =
        arena_printf(&call->arena, "%" PRIu32 " shard%s", shards, shards == 1 ? "" : "s");
    return merge(call, OPERATION_reshard, request, done.data, err);
}

const command_t compact_command = {
    "compact", "merge each shard into one segment, without its deleted documents", "DB", 0,
    compact};
const command_t reshard_command = {"reshard", "change the number of shards, while in use",
                                   "DB --shards N", WITH(SHARDS), reshard};
