#include "core/store/object/settings.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/base/number.h"

const char *setting_text(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

status_t setting_number(const char *name, int64_t least, int64_t most, int64_t *number,
                        failure_t *err) {
    const char *text = setting_text(name);
    if (text && (!number_parse_int(slice_of(text), number) || *number < least || *number > most)) {
        return failure_set(err, STATUS_INVALID,
                           "%s must be a whole number from %" PRId64 " to %" PRId64 ", not %s",
                           name, least, most, text);
    }
    return STATUS_OK;
}

bool is_plain_name(slice_t text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!isalnum((unsigned char)c) && c != '-' && c != '.' && c != '_') {
            return false;
        }
    }
    return text.size > 0;
}

const char *plain_host_of(const char *address, arena_t *arena) {
    bool bracketed = *address == '[';
    slice_t host = {address + bracketed, 0};
    host.size = bracketed ? strspn(host.data, "0123456789abcdefABCDEF:.") : strcspn(address, ":/");
    const char *rest = host.data + host.size;
    if (bracketed ? *rest++ != ']' : !is_plain_name(host)) {
        return NULL;
    }
    rest += *rest == ':' ? 1 + strspn(rest + 1, "0123456789") : 0;
    return (!*rest || *rest == '/') && !strchr(rest, '?') ? arena_copy(arena, host).data : NULL;
}
