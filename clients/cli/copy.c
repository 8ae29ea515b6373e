/* `tutti copy`. It moves files between two stores, and so needs no fleet. */
#include "core/index/replicate/copy.h"

#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"

static void print_copied(const copied_t *copied) {
    printf("copied and verified version %" PRIu64 ": %" PRIu64 " files, %.1f MB", copied->version,
           copied->sent_files, (double)copied->sent_bytes / 1e6);
    if (copied->files > copied->sent_files) {
        printf("; %" PRIu64 " more were there already", copied->files - copied->sent_files);
    }
    if (copied->copy_version != copied->version) {
        printf("; in the copy it is version %" PRIu64, copied->copy_version);
    }
    putchar('\n');
}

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
    copy_options_t options = {narrow ? call->collection : (slice_t){0}, call->at_version,
                              &bar.progress};
    status_t status = copy_database(call->store, target, options, &copied, &call->arena, err);
    progress_bar_clear(&bar);
    store_destroy(&target);
    TRY(status);
    if (call->json) {
        value_t value = record_encode(copied_record(), &copied, &call->arena);
        print_json(stdout, &value);
    } else {
        print_copied(&copied);
    }
    return STATUS_OK;
}

const command_t copy_command = {
    "copy", "back up, restore or move a version; sends only what an earlier copy lacks",
    "DB DB2 [--at-version N]", WITH(AT_VERSION), run};
