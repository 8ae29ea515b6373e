#include "core/base/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Writes "<format>: <cause>". If that is too long, the front is cut, to keep the cause. */
__attribute__((format(printf, 3, 0))) static void
put_context(failure_t *err, const char *cause, const char *format, va_list arguments) {
    char context[sizeof err->message / 2];
    char message[sizeof err->message + sizeof context + 2];
    vsnprintf(context, sizeof context, format, arguments);
    snprintf(message, sizeof message, "%s: %s", context, cause);
    size_t size = strlen(message);
    size_t excess = size < sizeof err->message ? 0 : size - (sizeof err->message - 1);
    memcpy(err->message, message + excess, size - excess + 1);
}

const failure_t *failure_format(failure_t *err, status_t code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->code = code;
    return err;
}

const failure_t *failure_prefix(failure_t *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_context(err, err->message, format, arguments);
    va_end(arguments);
    return err;
}

const failure_t *failure_format_errno(failure_t *err, const char *format, ...) {
    char text[128];
    err->code = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_IO;
    const char *cause = strerror_r(errno, text, sizeof text);
    va_list arguments;
    va_start(arguments, format);
    put_context(err, cause, format, arguments);
    va_end(arguments);
    return err;
}

const char *status_name(status_t code) {
#define STATUS_NAME(code, name, http) name,
    static const char *const names[] = {STATUSES(STATUS_NAME)};
    return names[code];
}

/* This works because put_context ends the message with the cause, and never cuts its end. */
static bool ends_with_errno(const failure_t *failure, int number) {
    char text[128];
    const char *cause = strerror_r(number, text, sizeof text);
    size_t size = strlen(failure->message);
    return size >= strlen(cause) && strcmp(failure->message + size - strlen(cause), cause) == 0;
}

bool failure_is_disk_full(const failure_t *failure) {
    return (failure->code == STATUS_IO || failure->code == STATUS_INCOMPLETE) &&
           (ends_with_errno(failure, ENOSPC) || ends_with_errno(failure, EDQUOT));
}
