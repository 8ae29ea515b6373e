/* `tutti cleanup`. */
#include "core/index/maintain/cleanup.h"

#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"

static status_t run(call_t *call, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    retention_t keep = DEFAULT_RETENTION;
    TRY(call_expect(call, 0, 0, NULL, err));
    if (arguments_has(arguments, FLAG_COLLECTION)) {
        return failure_set(
            err, STATUS_INVALID,
            "all collections share their versions, so cleanup takes no --collection");
    }
    TRY(arguments_number(arguments, FLAG_KEEP_VERSIONS, 1, UINT32_MAX, &keep.versions, err));
    TRY(arguments_number(arguments, FLAG_KEEP_SECONDS, 0, UINT32_MAX, &keep.seconds, err));
    value_t request = value_with("keep_versions", value_int(keep.versions), &call->arena);
    value_add(&request, "keep_seconds", value_int(keep.seconds), &call->arena);
    value_t answer;
    TRY(call_ask(call, OPERATION_cleanup, request, &answer, err));
    if (call->json) {
        print_json(stdout, &answer);
        return STATUS_OK;
    }
    cleaned_t cleaned;
    TRY(cleaned_decode(&cleaned, &answer, &call->arena, err));
    printf("removed %" PRIu64 " versions and %" PRIu64
           " files (%.1f MB); the oldest version is now %" PRIu64 "\n",
           cleaned.versions, cleaned.files, (double)cleaned.bytes / 1e6, cleaned.oldest_version);
    return STATUS_OK;
}

const command_t cleanup_command = {
    "cleanup", "remove old versions, and the files that they alone need",
    "DB [--keep-versions N] [--keep-seconds N]", WITH(KEEP_VERSIONS) | WITH(KEEP_SECONDS), run};
