#include "actors/config/settings.h"

#include "actors/config/certificate.h"
#include "core/base/host.h"
#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/base/spelling.h"
#include "proto/api/token.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-."
#define LEAST_WEIGHT 0.001

enum { HIGHEST_PORT = UINT16_MAX - CHANNEL_LAST, HOST_BYTES = 253 };

#define OWN(field, of_kind)                                   \
    .key = #field, .kind = (of_kind), .scopes = IN_NODE_FILE, \
    .offset = offsetof(config_t, own.field)
#define SHARED(field, of_kind)                                                \
    .key = #field, .kind = (of_kind), .scopes = IN_NODE_FILE | IN_FLEET_FILE, \
    .offset = offsetof(config_t, field)
#define MEMBER(field, of_kind, also)                                \
    .key = #field, .kind = (of_kind), .scopes = IN_MEMBER | (also), \
    .offset = offsetof(config_member_t, field)

const setting_t SETTINGS[] = {
    {OWN(node, SETTING_NAME), .required = true, .comment = "# Which of the nodes below this is.\n"},
    {OWN(listen, SETTING_HOST), .example = "0.0.0.0",
     .comment = "# Where it listens, if that is not where the others reach it.\n"},
    {OWN(listen_port, SETTING_NUMBER), .most = HIGHEST_PORT, .example = "7700"},
    {OWN(threads, SETTING_NUMBER), .most = LIMIT_THREADS, .example = "4",
     .comment = "# How many threads search, and how many index: one a core, unless this is set.\n"},
    {OWN(tls_certificate, SETTING_TEXT), .example = "/etc/ssl/search.pem",
     .comment = "# A certificate for HTTPS, in place of the one from the fleet's CA.\n"},
    {OWN(tls_secret_key, SETTING_TEXT), .example = "/etc/ssl/private/search.key"},
    {SHARED(store, SETTING_TEXT), .required = true,
     .comment = "# The database: the URL of an object store, or a directory on one node.\n"
                "# From here on, the files of all nodes must agree.\n"},
    {SHARED(store_node, SETTING_NAME)},
    {SHARED(copies, SETTING_NUMBER), .most = LIMIT_NODES,
     .comment = "# How many nodes hold each shard.\n"},
    {SHARED(token_hash, SETTING_TOKEN_HASH), .required = true,
     .comment = "# The hash of the admin token.\n"},
    {"last_id", SETTING_NUMBER, IN_FLEET_FILE, offsetof(config_t, last_id), .required = true,
     .most = NETWORK_HIGHEST_ID, .comment = "# No id is given out twice.\n"},
    {"nodes", SETTING_MEMBERS, IN_NODE_FILE | IN_FLEET_FILE, .required = true,
     .comment = "# A node serves HTTP on its port, and talks to the others on the next four.\n"
                "# Its share of the shards follows its weight. With `role: ingest` it holds none,\n"
                "# and with `role: serve` it never ingests. The keys here are public.\n"},

    {MEMBER(name, SETTING_NAME, 0), .required = true},
    {MEMBER(id, SETTING_NUMBER, 0), .required = true, .most = NETWORK_HIGHEST_ID},
    {MEMBER(host, SETTING_HOST, 0), .required = true},
    {MEMBER(port, SETTING_NUMBER, 0), .required = true, .most = HIGHEST_PORT},
    {MEMBER(role, SETTING_ROLE, IN_NODE_OPTION)},
    {MEMBER(weight, SETTING_WEIGHT, IN_NODE_OPTION)},
    {MEMBER(stream_key, SETTING_CURVE_KEY, IN_NODE_OPTION), .required = true},
    {MEMBER(broadcast_key, SETTING_CURVE_KEY, IN_NODE_OPTION), .required = true},
    {MEMBER(tls_key, SETTING_TLS_KEY, IN_NODE_OPTION)},
    {0},
};
static_assert(COUNT_OF(SETTINGS) <= MOST_SETTINGS, "a reader has no room for every key");

status_t setting_find(const setting_t **out, slice_t key, setting_scope_t scope, failure_t *err) {
    spelling_t spelling = {.typed = key};
    for (const setting_t *setting = SETTINGS; setting->key; setting++) {
        if (!(setting->scopes & scope)) {
            continue;
        }
        if (slice_is(key, setting->key)) {
            *out = setting;
            return STATUS_OK;
        }
        spelling_consider(&spelling, slice_of(setting->key));
    }
    return failure_set(err, STATUS_INVALID, "there is no key \"%.*s\"%s", SLICE_ARGS(key),
                       spelling_hint(&spelling));
}

/* A name is also that of a folder, and a host goes into certificates and endpoints. */
static bool is_word(slice_t text, size_t most_bytes) {
    return text.size <= most_bytes && strspn(text.data, NAME_CHARACTERS) == text.size &&
           !strchr(".-", text.data[0]);
}

static bool is_host(slice_t text) {
    bool is_name = is_word(text, HOST_BYTES) && strspn(text.data, DIGITS ".") < text.size;
    return is_name || host_is_address(text.data);
}

/* What the text should have been, or NULL if it is valid. The text is a C string, and not empty. */
static const char *expected_form(setting_kind_t kind, slice_t text, arena_t *arena) {
    curve_key_t key;
    failure_t ignored;
    switch (kind) {
    case SETTING_NAME:
        return is_word(text, LIMIT_NODE_NAME_BYTES)
                   ? NULL
                   : arena_printf(arena,
                                  "up to %d letters, digits, _, - and ., not starting with - or .",
                                  LIMIT_NODE_NAME_BYTES)
                         .data;
    case SETTING_HOST:
        return is_host(text) ? NULL : "a host's name or address";
    case SETTING_ROLE:
        return slice_is(text, "ingest") || slice_is(text, "serve") ? NULL : "ingest or serve";
    case SETTING_CURVE_KEY:
        return curve_key_parse(&key, text, &ignored) ? "a key from `tutti fleet keys`" : NULL;
    case SETTING_TLS_KEY:
        return tls_key_is_valid(text.data) ? NULL : "a key from `tutti fleet keys`";
    case SETTING_TOKEN_HASH:
        return text.size == TOKEN_HASH_DIGITS && strspn(text.data, DIGITS "abcdef") == text.size
                   ? NULL
                   : "a SHA-256, in lower-case hex";
    default:
        return NULL;
    }
}

static status_t parse_number(const setting_t *setting, slice_t text, uint32_t *out,
                             failure_t *err) {
    int64_t number;
    if (!number_parse_int(text, &number) || number < 1 || number > setting->most) {
        return failure_set(err, STATUS_INVALID,
                           "%s is \"%.*s\", and must be a whole number from 1 to %u", setting->key,
                           SLICE_ARGS(text), setting->most);
    }
    *out = (uint32_t)number;
    return STATUS_OK;
}

static status_t parse_weight(slice_t text, double *out, failure_t *err) {
    if (!number_parse_float(text, out) || *out > LIMIT_WEIGHT ||
        (*out != 0 && *out < LEAST_WEIGHT)) {
        return failure_set(err, STATUS_INVALID,
                           "weight is \"%.*s\", and must be 0, or a number from %g to %d",
                           SLICE_ARGS(text), LEAST_WEIGHT, LIMIT_WEIGHT);
    }
    return STATUS_OK;
}

status_t setting_parse(const setting_t *setting, void *owner, slice_t text, arena_t *arena,
                       failure_t *err) {
    void *field = (char *)owner + setting->offset;
    if (setting->kind == SETTING_NUMBER) {
        return parse_number(setting, text, field, err);
    }
    if (setting->kind == SETTING_WEIGHT) {
        return parse_weight(text, field, err);
    }
    text = arena_copy(arena, text);
    if (text.size == 0 || strlen(text.data) < text.size) {
        return failure_set(err, STATUS_INVALID, "%s %s", setting->key,
                           text.size ? "has a NUL in it" : "is empty");
    }
    const char *expected = expected_form(setting->kind, text, arena);
    if (expected && setting->kind == SETTING_TOKEN_HASH) { /* it may be the token itself */
        return failure_set(err, STATUS_INVALID, "%s must be %s", setting->key, expected);
    }
    if (expected) {
        return failure_set(err, STATUS_INVALID, "%s is \"%.*s\", and must be %s", setting->key,
                           SLICE_ARGS(text), expected);
    }
    *(const char **)field = text.data;
    return STATUS_OK;
}

static status_t set(config_member_t *member, slice_t key, setting_scope_t scope, slice_t text,
                    uint32_t *given, arena_t *arena, failure_t *err) {
    const setting_t *setting;
    TRY(setting_find(&setting, key, scope, err));
    uint32_t bit = UINT32_C(1) << (setting - SETTINGS);
    if (*given & bit) {
        return failure_set(err, STATUS_INVALID, "%s is given twice", setting->key);
    }
    *given |= bit;
    return setting_parse(setting, member, text, arena, err);
}

/* Takes what comes before the first `mark` off the front of `*rest`, and the mark with it. */
static slice_t take_until(slice_t *rest, char mark) {
    slice_t taken = {rest->data, 0};
    while (taken.size < rest->size && rest->data[taken.size] != mark) {
        taken.size++;
    }
    *rest = slice_from(*rest, MINIMUM(taken.size + 1, rest->size));
    return taken;
}

status_t config_parse_member(config_member_t *out, slice_t text, arena_t *arena, failure_t *err) {
    slice_t address = take_until(&text, ',');
    slice_t name = take_until(&address, '=');
    bool is_bracketed = slice_starts_with(address, SLICE("["));
    slice_t host = is_bracketed ? slice_from(take_until(&address, ']'), 1) : (slice_t){0};
    slice_t before_port = take_until(&address, ':');
    if (address.size == 0 || memchr(address.data, ':', address.size) ||
        (is_bracketed && before_port.size)) {
        return failure_set(err, STATUS_INVALID,
                           "it must start with NAME=HOST:PORT, as a=10.0.0.1:7700 and "
                           "b=[fd00::2]:7700 do");
    }
    uint32_t given = 0;
    *out = CONFIG_NEW_MEMBER;
    TRY(set(out, SLICE("name"), IN_MEMBER, name, &given, arena, err));
    TRY(set(out, SLICE("host"), IN_MEMBER, is_bracketed ? host : before_port, &given, arena, err));
    TRY(set(out, SLICE("port"), IN_MEMBER, address, &given, arena, err));
    while (text.size) {
        slice_t value = take_until(&text, ',');
        slice_t key = take_until(&value, '=');
        TRY(set(out, key, IN_NODE_OPTION, value, &given, arena, err));
    }
    return STATUS_OK;
}
