/* `tutti copy`. It moves files between two stores, and so needs no fleet. */
#include "core/index/replicate/copy.h"

#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"

static status_t run(call_t *call, failure_t *err) {
    TRY(call_expect(call, 1, 1, "where to copy it", err));
    if (location_is_server(call->location) || location_is_server(call->arguments.operands[0])) {
        return failure_set(err, STATUS_INVALID,
                           "copy moves a store's files, which a server does not hand out or take: "
                           "run it on the store itself, or use `tutti export` and `tutti ingest`");
    }
    bool narrow = arguments_has(&call->arguments, FLAG_COLLECTION);
    TRY(narrow ? collection_check_name(call->collection, err) : STATUS_OK);
    store_t *target;
    TRY(store_open(&call->store, call->location, false, err));
    TRY(store_open(&target, call->arguments.operands[0], true, err));
    progress_bar_t bar = progress_bar_start();
    copied_t copied;
    status_t status = copy_database(call->store, target, narrow ? call->collection : (slice_t){0},
                                    &bar.progress, &copied, &call->arena, err);
    progress_bar_clear(&bar);
    store_destroy(&target);
    TRY(status);
    if (call->json) {
        value_t value = record_encode(copied_record(), &copied, &call->arena);
        print_json(stdout, &value);
    } else {
        printf("copied and verified version %" PRIu64 ": %" PRIu64 " files, %.1f MB\n",
               copied.version, copied.files, (double)copied.bytes / 1e6);
    }
    return STATUS_OK;
}

const command_t copy_command = {"copy", "back up, restore or move the newest version, verified",
                                "DB DB2", 0, run};
