#include "core/embed/sidecar.h"

#include "core/base/environment.h"
#include "core/base/host.h"
#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/io/http/http.h"
#include "core/schema/document.h"

enum { TRIES = 6, TIMEOUT_S = 120, QUERY_TRIES = 2, QUERY_TIMEOUT_S = 10 };

struct sidecar {
    http_t *http;
    http_request_t request; /* without its body */
    const char *key;        /* or NULL */
    arena_t arena;
    arena_t exchange; /* for the current request and its reply */
};

static const char *endpoint_of(slice_t url, arena_t *arena) {
    while (url.data[url.size - 1] == '/') {
        url.size--;
    }
    slice_t last = slice_of(strrchr(arena_copy(arena, url).data, '/'));
    const char *rest = slice_is(last, "/embeddings") ? ""
                       : slice_is(last, "/v1")       ? "/embeddings"
                                                     : "/v1/embeddings";
    return arena_printf(arena, "%.*s%s", SLICE_ARGS(url), rest).data;
}

static status_t read_endpoint(sidecar_t *self, failure_t *err) {
    const char *given = environment_text(SIDECAR_URL);
    if (!given) {
        return failure_set(
            err, STATUS_INVALID,
            "no embedding sidecar is set up: run one, such as `tutti-embed`, and give its "
            "address as --embed-url or " SIDECAR_URL " to the process that has the database");
    }
    slice_t url = slice_trim(slice_of(given));
    bool is_plain = slice_starts_with(url, SLICE("http://"));
    const char *host =
        is_plain || slice_starts_with(url, SLICE("https://"))
            ? plain_host_of(strstr(arena_copy(&self->arena, url).data, "//") + 2, &self->arena)
            : NULL;
    if (!host) {
        return failure_set(
            err, STATUS_INVALID,
            "the sidecar's address must be http(s)://HOST[:PORT][/PATH], with no user or "
            "query; a key goes in TUTTI_EMBED_KEY");
    }
    const char *key = environment_text("TUTTI_EMBED_KEY");
    self->key = key ? arena_copy(&self->arena, slice_trim(slice_of(key))).data : NULL;
    if (self->key && (strpbrk(self->key, "\r\n") || (is_plain && !host_is_loopback(host)))) {
        return failure_set(err, STATUS_INVALID,
                           "TUTTI_EMBED_KEY must be one line, and is sent only over https:// or to "
                           "a loopback address");
    }
    self->request.url = endpoint_of(url, &self->arena);
    self->request.is_local = host_is_loopback(host);
    return STATUS_OK;
}

status_t sidecar_open(sidecar_t **out, bool queries, failure_t *err) {
    sidecar_t *self = zalloc(sizeof *self);
    http_request_t *request = &self->request;
    *request = (http_request_t){.method = "POST",
                                .tries = queries ? QUERY_TRIES : TRIES,
                                .timeout_s = queries ? QUERY_TIMEOUT_S : TIMEOUT_S};
    if (read_endpoint(self, err) ||
        environment_number("TUTTI_EMBED_TRIES", 1, 30, &request->tries, err) ||
        environment_number("TUTTI_EMBED_TIMEOUT_S", 1, 3600, &request->timeout_s, err) ||
        http_open(&self->http, err)) {
        sidecar_destroy(&self);
        return failure_code(err);
    }
    http_add_header(&request->headers, "Content-Type", "application/json", &self->arena);
    if (self->key) {
        http_add_header(&request->headers, "Authorization",
                        arena_printf(&self->arena, "Bearer %s", self->key).data, &self->arena);
    }
    *out = self;
    return STATUS_OK;
}

void sidecar_destroy(sidecar_t **sidecar) {
    if (*sidecar) {
        http_destroy(&(*sidecar)->http);
        arena_free(&(*sidecar)->arena);
        arena_free(&(*sidecar)->exchange);
        free(*sidecar);
        *sidecar = NULL;
    }
}

/* Turns an HTTP error into a failure. Services often quote a refused key, so that is hidden. */
static status_t refusal(sidecar_t *self, const http_response_t *response, failure_t *err) {
    if (response->status == 401 || response->status == 403) {
        return failure_set(err, STATUS_UNAVAILABLE, "HTTP %d: check TUTTI_EMBED_KEY",
                           response->status);
    }
    value_t body;
    const value_t *error =
        json_parse(&body, response->body, &self->exchange, err) ? NULL : value_get(&body, "error");
    slice_t reason =
        error && error->kind == VALUE_TEXT ? error->text : value_get_text(error, "message");
    bool quotes_key = self->key && memmem(reason.data, reason.size, self->key, strlen(self->key));
    http_format_status_failure(err, response, quotes_key ? SLICE("") : reason);
    bool is_client_error = response->status / 100 == 4 && err->code != STATUS_UNAVAILABLE;
    err->code = is_client_error ? STATUS_INVALID : STATUS_UNAVAILABLE;
    return failure_code(err);
}

/* Lists the reply's embeddings in the order of the texts. */
static status_t read_reply(const value_t *reply, size_t count, const value_t **embeddings,
                           failure_t *err) {
    const value_t *data = value_get(reply, "data");
    if (!data || data->kind != VALUE_ARRAY || data->count != count) {
        return failure_set(err, STATUS_MISMATCH, "it gave %zu embeddings for %zu texts",
                           data && data->kind == VALUE_ARRAY ? data->count : 0, count);
    }
    for (size_t i = 0; i < count; i++) {
        const value_t *index = value_get(&data->items[i], "index");
        const value_t *embedding = value_get(&data->items[i], "embedding");
        size_t place = !index ? i : index->kind == VALUE_INT ? (size_t)index->integer : count;
        if (place >= count || embeddings[place] || !embedding || embedding->kind != VALUE_ARRAY) {
            return failure_set(
                err, STATUS_MISMATCH,
                "item %zu of its reply lacks an array of numbers, or an index of its own", i);
        }
        embeddings[place] = embedding;
    }
    return STATUS_OK;
}

static status_t exchange(sidecar_t *self, slice_t model, const slice_t *texts, size_t count,
                         const value_t ***embeddings, failure_t *err) {
    arena_t *arena = &self->exchange;
    arena_reset(arena);
    value_t inputs = value_sized(VALUE_ARRAY, count, arena);
    for (size_t i = 0; i < count; i++) {
        inputs.items[i] = value_text(texts[i]);
    }
    value_t body = value_with("model", value_text(model), arena);
    value_add(&body, "input", inputs, arena);
    buffer_t json = {0};
    json_append(&json, &body);
    http_request_t request = self->request;
    http_response_t response;
    request.body = http_bytes(buffer_slice(&json));
    status_t status = http_send(self->http, &request, &response, arena, err);
    buffer_free(&json);
    TRY(status);
    TRY(http_succeeded(&response) ? STATUS_OK : refusal(self, &response, err));
    value_t reply;
    if (json_parse(&reply, response.body, arena, err)) {
        return failure_set(err, STATUS_MISMATCH, "its reply is not JSON with finite numbers");
    }
    *embeddings = arena_array(arena, const value_t *, count);
    return read_reply(&reply, count, *embeddings, err);
}

status_t sidecar_embed(sidecar_t *sidecar, const field_t *field, const slice_t *texts, size_t count,
                       float *vectors, failure_t *err) {
    const char *served = environment_text(SIDECAR_MODEL);
    if (served && !slice_is(field->model, served)) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" holds vectors of the model \"%.*s\", not of \"%s\"",
                           SLICE_ARGS(field->name), SLICE_ARGS(field->model), served);
    }
    const value_t **embeddings;
    status_t status = exchange(sidecar, field->model, texts, count, &embeddings, err);
    for (size_t i = 0; !status && i < count; i++) {
        if (document_vector(embeddings[i], field, vectors + i * field->dimensions, err)) {
            status = err->code = STATUS_MISMATCH;
        }
    }
    return status ? failure_wrap(err, "the embedding sidecar") : STATUS_OK;
}

status_t sidecar_dimensions(sidecar_t *sidecar, slice_t model, size_t *dimensions, failure_t *err) {
    const value_t **embeddings;
    if (exchange(sidecar, model, &SLICE("tutti"), 1, &embeddings, err)) {
        return failure_wrap(err, "the embedding sidecar");
    }
    *dimensions = embeddings[0]->count;
    return *dimensions && *dimensions <= LIMIT_DIMENSIONS
               ? STATUS_OK
               : failure_set(err, STATUS_MISMATCH,
                             "the embedding sidecar gave %zu numbers, and a vector has 1 to %d",
                             *dimensions, LIMIT_DIMENSIONS);
}
