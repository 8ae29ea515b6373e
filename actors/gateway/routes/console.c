/* Serves the console's static files. The Content-Security-Policy lets the page reach only this
 * server, and forbids inline scripts. */
#include "actors/gateway/routes/handlers.h"

static const struct {
    const char *name;
    const unsigned char *text;
} FILES[] = {
#include "console.inc"
};

static const char *type_of(const char *name) {
    const char *ending = strrchr(name, '.');
    return !strcmp(ending, ".js")    ? "text/javascript; charset=utf-8"
           : !strcmp(ending, ".css") ? "text/css; charset=utf-8"
                                     : "text/html; charset=utf-8";
}

status_t handle_console(exchange_t *exchange, failure_t *err) {
    slice_t name = value_get_text(&exchange->path, "file");
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        if (slice_is(name.size ? name : SLICE("index.html"), FILES[i].name)) {
            buffer_t bytes = {0};
            buffer_append_slice(&bytes, slice_of((const char *)FILES[i].text));
            exchange_set_header(
                exchange, "Content-Security-Policy",
                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
            exchange_set_header(exchange, "Cache-Control", "no-cache");
            exchange_send(exchange, HTTP_OK, type_of(FILES[i].name), &bytes);
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_NOT_FOUND, "the console has no such file");
}
