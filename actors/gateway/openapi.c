/* The paths come from the table of routes, and refer to the components in openapi_frame.json. */
#include "actors/gateway/routes.h"
#include "core/base/json.h"

static const char COMPONENTS[] = {
#include "openapi_frame.inc"
};

static value_t text_of(const char *text) {
    return value_text(slice_of(text));
}

static value_t reference(const char *section, slice_t name, arena_t *arena) {
    slice_t pointer = arena_printf(arena, "#/components/%s/%.*s", section, SLICE_ARGS(name));
    return value_with("$ref", value_text(pointer), arena);
}

/* The schema is that of the first media type. The others are text. */
static value_t content_of(const char *schema, const char *types, arena_t *arena) {
    value_t content = value_object();
    for (const char *at = types ? types : "application/json"; *at; schema = "Text") {
        slice_t type = {at, strcspn(at, " ")};
        value_add_member(&content, type,
                         value_with("schema", reference("schemas", slice_of(schema), arena), arena),
                         arena);
        at += type.size + (at[type.size] == ' ');
    }
    return value_with("content", content, arena);
}

static value_t parameters_of(const route_t *route, arena_t *arena) {
#define PARAMETER_KEY(code, key, name, kind) key,
    static const char *const keys[] = {PARAMETERS(PARAMETER_KEY)};
    value_t list = value_array();
    for (const char *at = route->path; (at = strchr(at, '{'));) {
        at++;
        value_append(&list, reference("parameters", (slice_t){at, strcspn(at, "}")}, arena), arena);
    }
    for (size_t i = 0; i < PARAMETER_COUNT; i++) {
        if (route->parameters >> i & 1) {
            value_append(&list, reference("parameters", slice_of(keys[i]), arena), arena);
        }
    }
    if (route->parameters & TAKES(IF_VERSION)) {
        value_append(&list, reference("parameters", SLICE("idempotency_key"), arena), arena);
    }
    if (route->parameters & TAKES(IF_VERSION) || route->has_entity_tag) {
        value_append(&list, reference("parameters", SLICE("if_match"), arena), arena);
        value_append(&list, reference("parameters", SLICE("if_none_match"), arena), arena);
    }
    if (route->request) {
        value_append(&list, reference("parameters", SLICE("content_encoding"), arena), arena);
    }
    return list;
}

static value_t operation_of(const route_t *route, arena_t *arena) {
    value_t operation = value_with("operationId", text_of(route->name), arena);
    value_add(&operation, "summary", text_of(route->summary), arena);
    value_t security = value_array();
    if (route->access != ACCESS_OPEN) {
        value_append(&security, value_with("token", value_array(), arena), arena);
    }
    value_add(&operation, "security", security, arena);
    value_add(&operation, "parameters", parameters_of(route, arena), arena);
    if (route->request) {
        value_add(&operation, "requestBody",
                  content_of(route->request, route->request_types, arena), arena);
    }
    value_t success = content_of(route->response, route->response_types, arena);
    value_add(&success, "description", text_of("Success."), arena);
    if (route->has_entity_tag) {
        value_t headers = value_with("ETag", reference("headers", SLICE("ETag"), arena), arena);
        value_add(&headers, "Tutti-Version", reference("headers", SLICE("Version"), arena), arena);
        value_add(&success, "headers", headers, arena);
    }
    value_t responses = value_with("200", success, arena);
    if (route->has_entity_tag) {
        value_add(&responses, "304", reference("responses", SLICE("NotModified"), arena), arena);
    }
    value_add(&responses, "default", reference("responses", SLICE("Failure"), arena), arena);
    value_add(&operation, "responses", responses, arena);
    return operation;
}

static slice_t in_lower_case(const char *word, arena_t *arena) {
    char *lower = arena_array(arena, char, strlen(word) + 1);
    for (size_t i = 0; word[i]; i++) {
        lower[i] = (char)(word[i] | 0x20);
    }
    return slice_of(lower);
}

static value_t paths_of(arena_t *arena) {
    value_t paths = value_object();
    for (const route_t *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        if (!value_get(&paths, route->path)) {
            value_add(&paths, route->path, value_object(), arena);
        }
        value_add_member((value_t *)value_get(&paths, route->path),
                         in_lower_case(route->method, arena), operation_of(route, arena), arena);
    }
    return paths;
}

status_t openapi_append(buffer_t *out, failure_t *err) {
    arena_t arena = {0};
    value_t components;
    status_t status =
        json_parse(&components, (slice_t){COMPONENTS, sizeof COMPONENTS}, &arena, err);
    if (!status) {
        value_t info = value_with("title", text_of("tutti"), &arena);
        value_add(&info, "version", text_of(TUTTI_VERSION), &arena);
        value_t document = value_with("openapi", text_of("3.1.0"), &arena);
        value_add(&document, "info", info, &arena);
        value_add(&document, "paths", paths_of(&arena), &arena);
        value_add(&document, "components", components, &arena);
        json_append(out, &document);
    }
    arena_free(&arena);
    return status;
}
