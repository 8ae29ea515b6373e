#include "actors/gateway/http/head.h"

#include "core/base/limits.h"
#include "core/base/number.h"

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/* Whether the text has only letters, digits and the characters in `marks`. */
static bool consists_of(slice_t text, const char *marks) {
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        bool is_letter = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
        if (!is_letter && !is_digit(letter) && !(letter && strchr(marks, letter))) {
            return false;
        }
    }
    return true;
}

static bool is_token(slice_t text) {
    return text.size && consists_of(text, "-!#$%&'*+.^_`|~");
}

bool http_text_is_valid(slice_t text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f) {
            return false;
        }
    }
    return true;
}

slice_t http_text_take(slice_t *rest, char separator) {
    const char *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    slice_t taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = slice_from(*rest, taken.size + (end != NULL));
    return taken;
}

slice_t http_list_take(slice_t *list) {
    slice_t item = {0};
    while (list->size && !item.size) {
        item = slice_trim(http_text_take(list, ','));
    }
    return item;
}

bool http_field_parse(http_field_t *field, slice_t line) {
    slice_t rest = line;
    field->name = http_text_take(&rest, ':');
    field->value = slice_trim(rest);
    return field->name.size < line.size && is_token(field->name) && http_text_is_valid(rest);
}

static bool ends_with(const buffer_t *text, slice_t end) {
    return text->size >= end.size &&
           slice_equal(slice_from(buffer_slice(text), text->size - end.size), end);
}

bool http_head_gather(buffer_t *text, slice_t *input) {
    while (input->size) {
        size_t most = MINIMUM(input->size, LIMIT_HEADER_BYTES + 1 - text->size);
        const char *end = memchr(input->data, '\n', most);
        size_t size = end ? (size_t)(end - input->data) + 1 : most;
        buffer_append(text, input->data, size);
        *input = slice_from(*input, size);
        if (slice_is(buffer_slice(text), "\r\n") || slice_is(buffer_slice(text), "\n")) {
            text->size = 0; /* empty lines may come before a request */
        } else if (text->size > LIMIT_HEADER_BYTES || ends_with(text, SLICE("\n\r\n")) ||
                   ends_with(text, SLICE("\n\n"))) {
            return true;
        }
    }
    return false;
}

static slice_t take_line(slice_t *rest) {
    slice_t line = http_text_take(rest, '\n');
    line.size -= line.size && line.data[line.size - 1] == '\r';
    return line;
}

/* A proxy may send the whole URL. */
static slice_t without_origin(slice_t target) {
    slice_t rest = target;
    slice_t scheme = http_text_take(&rest, ':');
    if (!(slice_is_any_case(scheme, "http") || slice_is_any_case(scheme, "https")) ||
        !slice_starts_with(rest, SLICE("//"))) {
        return target;
    }
    rest = slice_from(rest, 2);
    while (rest.size && rest.data[0] != '/') {
        rest = slice_from(rest, 1);
    }
    return rest.size ? rest : SLICE("/");
}

static status_t parse_request_line(http_head_t *head, slice_t line, failure_t *err) {
    slice_t version = line;
    head->method = http_text_take(&version, ' ');
    slice_t target = http_text_take(&version, ' ');
    if (!is_token(head->method) || !target.size || !http_text_is_valid(target) ||
        memchr(target.data, '\t', target.size) || version.size != strlen("HTTP/1.1") ||
        !slice_starts_with(version, SLICE("HTTP/")) || !is_digit(version.data[5]) ||
        version.data[6] != '.' || !is_digit(version.data[7])) {
        return failure_set(err, STATUS_INVALID,
                           "the request does not start with a line like \"GET /path HTTP/1.1\"");
    }
    if (version.data[5] != '1') {
        head->error_status = HTTP_VERSION_NOT_SUPPORTED;
        return failure_set(err, STATUS_INVALID, "this server speaks HTTP/1.1 and 1.0, not %.*s",
                           SLICE_ARGS(version));
    }
    head->is_1_0 = version.data[7] == '0';
    head->query = http_text_take(&target, '#');
    head->path = without_origin(http_text_take(&head->query, '?'));
    return STATUS_OK;
}

static status_t parse_fields(http_head_t *head, slice_t rest, arena_t *arena, failure_t *err) {
    for (slice_t line; (line = take_line(&rest)).size;) {
        http_field_t field;
        if (!http_field_parse(&field, line)) {
            return failure_set(err, STATUS_INVALID,
                               "header %zu is not one line of the form \"Name: value\"",
                               head->field_count + 1);
        }
        if (head->field_count == LIMIT_HEADER_FIELDS) {
            head->error_status = HTTP_HEADERS_TOO_LARGE;
            return failure_set(err, STATUS_INVALID,
                               "the request has more than the limit of %d headers",
                               LIMIT_HEADER_FIELDS);
        }
        arena_push(arena, head->fields, head->field_count, field);
    }
    return STATUS_OK;
}

const char *http_head_get(const http_head_t *head, const char *name, arena_t *arena) {
    size_t name_size = strlen(name);
    buffer_t joined = {0};
    for (size_t i = 0; i < head->field_count; i++) {
        const http_field_t *at = &head->fields[i];
        if (at->name.size == name_size && slice_is_any_case(at->name, name)) {
            buffer_append_slice(&joined, SLICE(", "));
            buffer_append_slice(&joined, at->value);
        }
    }
    const char *value =
        joined.size ? arena_copy(arena, slice_from(buffer_slice(&joined), 2)).data : NULL;
    buffer_free(&joined);
    return value;
}

static status_t read_length(http_head_t *head, const char *given, failure_t *err) {
    slice_t list = slice_of(given);
    slice_t first = http_list_take(&list);
    bool valid = first.size && strspn(first.data, "0123456789") == first.size;
    for (slice_t other; valid && (other = http_list_take(&list)).size;) {
        valid = slice_equal(other, first);
    }
    int64_t length;
    head->length = number_parse_int(first, &length) ? (uint64_t)length : UINT64_MAX;
    return valid ? STATUS_OK
                 : failure_set(err, STATUS_INVALID, "Content-Length must be one whole number");
}

static status_t read_framing(http_head_t *head, arena_t *arena, failure_t *err) {
    const char *length = http_head_get(head, "Content-Length", arena);
    const char *codings = http_head_get(head, "Transfer-Encoding", arena);
    if (!codings) {
        return length ? read_length(head, length, err) : STATUS_OK;
    }
    if (length || head->is_1_0) {
        return failure_set(err, STATUS_INVALID, "Transfer-Encoding cannot be used with %s",
                           length ? "Content-Length" : "HTTP/1.0");
    }
    size_t count = 0;
    for (slice_t list = slice_of(codings), coding; (coding = http_list_take(&list)).size; count++) {
        head->chunked = slice_is_any_case(coding, "chunked");
    }
    if (!head->chunked || count > 1) {
        head->error_status = head->chunked ? HTTP_NOT_IMPLEMENTED : 0;
        return failure_set(err, STATUS_INVALID,
                           "the only Transfer-Encoding is chunked; a compressed body has a "
                           "Content-Encoding");
    }
    return STATUS_OK;
}

static bool lists(const char *field, const char *item) {
    for (slice_t list = slice_of(field ? field : ""); list.size;) {
        if (slice_is_any_case(http_list_take(&list), item)) {
            return true;
        }
    }
    return false;
}

static status_t read_options(http_head_t *head, arena_t *arena, failure_t *err) {
    const char *host = http_head_get(head, "Host", arena);
    /* No answer depends on the host, so a request may leave it out. */
    if (host && !consists_of(slice_of(host), "-._~%!$&'()*+,;=:[]")) {
        return failure_set(err, STATUS_INVALID, "the Host header must name one host");
    }
    const char *expectation = head->is_1_0 ? NULL : http_head_get(head, "Expect", arena);
    for (slice_t list = slice_of(expectation ? expectation : ""), item;
         (item = http_list_take(&list)).size;) {
        if (!slice_is_any_case(item, "100-continue")) {
            head->error_status = HTTP_EXPECTATION_FAILED;
            return failure_set(err, STATUS_INVALID, "the only Expect is 100-continue");
        }
        head->expects_continue = true;
    }
    const char *options = http_head_get(head, "Connection", arena);
    head->keep_alive = !lists(options, "close") && (!head->is_1_0 || lists(options, "keep-alive"));
    return STATUS_OK;
}

status_t http_head_parse(http_head_t *head, slice_t text, arena_t *arena, failure_t *err) {
    *head = (http_head_t){.size = text.size};
    if (text.size > LIMIT_HEADER_BYTES) {
        bool has_line = memchr(text.data, '\n', text.size);
        head->error_status = has_line ? HTTP_HEADERS_TOO_LARGE : HTTP_URI_TOO_LONG;
        return failure_set(err, STATUS_INVALID,
                           "the request's first line and headers exceed the limit of %d bytes",
                           LIMIT_HEADER_BYTES);
    }
    slice_t rest = arena_copy(arena, text);
    TRY(parse_request_line(head, take_line(&rest), err));
    TRY(parse_fields(head, rest, arena, err));
    TRY(read_framing(head, arena, err));
    return read_options(head, arena, err);
}
