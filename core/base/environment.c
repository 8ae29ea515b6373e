#include "core/base/environment.h"

#include <inttypes.h>

#include "core/base/number.h"

const char *environment_text(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

status_t environment_number(const char *name, int64_t least, int64_t most, int64_t *number,
                            failure_t *err) {
    const char *text = environment_text(name);
    if (text && (!number_parse_int(slice_of(text), number) || *number < least || *number > most)) {
        return failure_set(err, STATUS_INVALID,
                           "%s must be a whole number from %" PRId64 " to %" PRId64 ", not %s",
                           name, least, most, text);
    }
    return STATUS_OK;
}
