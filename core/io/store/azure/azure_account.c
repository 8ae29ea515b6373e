/* The variables are those of Azure's own command line. A shared access signature is just added to
 * the URL; a key signs a canonical form of the request, which "Authorize with Shared Key" in the
 * service's REST reference defines. */
#include "core/io/store/azure/azure_account.h"

#include "core/base/base64.h"
#include "core/base/buffer.h"
#include "core/base/environment.h"
#include "core/base/system.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <time.h>

/* Late enough for `startFrom` in a listing, and early enough for every recent emulator. */
#define API_VERSION "2023-11-03"

typedef struct {
    const char *name;
    const char *key;
    const char *signature;
    const char *endpoint;
    const char *protocol;
    const char *suffix;
} settings_t;

/* A connection string is NAME=VALUE;NAME=VALUE, and a value may hold more equals signs. */
static const char *connection_field(const char *connection, const char *name, arena_t *arena) {
    while (*connection) {
        size_t size = strcspn(connection, ";");
        size_t name_size = strcspn(connection, "=");
        if (name_size + 1 < size &&
            slice_is_any_case(slice_trim((slice_t){connection, name_size}), name)) {
            slice_t value = slice_trim(slice_from((slice_t){connection, size}, name_size + 1));
            return value.size ? arena_copy(arena, value).data : NULL;
        }
        connection += size + (connection[size] == ';');
    }
    return NULL;
}

static settings_t read_settings(arena_t *arena) {
    const char *connection = environment_text("AZURE_STORAGE_CONNECTION_STRING");
    if (connection) {
        return (settings_t){
            .name = connection_field(connection, "AccountName", arena),
            .key = connection_field(connection, "AccountKey", arena),
            .signature = connection_field(connection, "SharedAccessSignature", arena),
            .endpoint = connection_field(connection, "BlobEndpoint", arena),
            .protocol = connection_field(connection, "DefaultEndpointsProtocol", arena),
            .suffix = connection_field(connection, "EndpointSuffix", arena),
        };
    }
    return (settings_t){
        .name = environment_text("AZURE_STORAGE_ACCOUNT"),
        .key = environment_text("AZURE_STORAGE_KEY"),
        .signature = environment_text("AZURE_STORAGE_SAS_TOKEN"),
        .endpoint = environment_text("AZURE_STORAGE_SERVICE_ENDPOINT"),
    };
}

static status_t find_endpoint(const char **out, const settings_t *settings, arena_t *arena,
                              failure_t *err) {
    slice_t url =
        settings->endpoint
            ? slice_of(settings->endpoint)
            : arena_printf(arena, "%s://%s.blob.%s",
                           settings->protocol ? settings->protocol : "https", settings->name,
                           settings->suffix ? settings->suffix : "core.windows.net");
    bool web =
        slice_starts_with(url, SLICE("https://")) || slice_starts_with(url, SLICE("http://"));
    if (!web || strpbrk(url.data, "?#@")) {
        return failure_set(err, STATUS_INVALID,
                           "the Azure endpoint must be an http(s) URL with no query or password");
    }
    url.size -= url.data[url.size - 1] == '/';
    *out = arena_copy(arena, url).data;
    return STATUS_OK;
}

static status_t decode_key(slice_t *out, slice_t text, arena_t *arena, failure_t *err) {
    size_t size;
    if (!base64_decoded_size(text, &size) || size == 0) {
        return failure_set(err, STATUS_INVALID, "the Azure account key is not base64");
    }
    char *key = arena_array(arena, char, size);
    base64_decode(text, key);
    *out = (slice_t){key, size};
    return STATUS_OK;
}

status_t azure_account_find(azure_account_t *out, arena_t *arena, failure_t *err) {
    settings_t settings = read_settings(arena);
    bool complete = settings.key ? settings.name != NULL
                                 : settings.signature && (settings.name || settings.endpoint);
    if (!complete) {
        return failure_set(
            err, STATUS_INVALID,
            "no Azure credentials: give an account's name, and its key or a shared "
            "access signature, in AZURE_STORAGE_CONNECTION_STRING or else in "
            "AZURE_STORAGE_ACCOUNT and AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN");
    }
    *out = (azure_account_t){0};
    TRY(find_endpoint(&out->endpoint, &settings, arena, err));
    if (settings.key) {
        out->name = arena_copy(arena, slice_of(settings.name)).data;
        return decode_key(&out->key, slice_trim(slice_of(settings.key)), arena, err);
    }
    const char *query = settings.signature + (settings.signature[0] == '?');
    out->signature = arena_copy(arena, slice_trim(slice_of(query)));
    return STATUS_OK;
}

/* Not strftime, whose names follow the locale. */
static const char *date_now(arena_t *arena) {
    static const char days[][4] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    time_t seconds = clock_wall_ns() / SECOND_NS;
    struct tm now;
    gmtime_r(&seconds, &now);
    return arena_printf(arena, "%s, %02d %s %d %02d:%02d:%02d GMT", days[now.tm_wday], now.tm_mday,
                        months[now.tm_mon], now.tm_year + 1900, now.tm_hour, now.tm_min, now.tm_sec)
        .data;
}

static void append_sorted(buffer_t *out, http_headers_t pairs) {
    http_sort_headers(&pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        buffer_printf(out, "\n%s:%s", pairs.items[i].name, pairs.items[i].value);
    }
}

static void append_headers(buffer_t *out, const http_request_t *request, arena_t *arena) {
    static const char *const standard[] = {
        "Content-Encoding",
        "Content-Language",
        "Content-Length",
        "Content-MD5",
        "Content-Type",
        "Date",
        "If-Modified-Since",
        "If-Match",
        "If-None-Match",
        "If-Unmodified-Since",
        "Range",
    };
    for (size_t i = 0; i < COUNT_OF(standard); i++) {
        const char *value = http_header(&request->headers, standard[i]);
        if (strcmp(standard[i], "Content-Length") == 0 && request->body.size) {
            value = arena_printf(arena, "%" PRIu64, request->body.size).data;
        }
        buffer_printf(out, "\n%s", value ? value : "");
    }
    http_headers_t own = {0};
    for (size_t i = 0; i < request->headers.count; i++) {
        struct http_header header = request->headers.items[i];
        if (slice_starts_with(slice_of(header.name), SLICE("x-ms-"))) {
            http_add_header(&own, header.name, header.value, arena);
        }
    }
    append_sorted(out, own);
}

static const char *lower_case(slice_t name, arena_t *arena) {
    char *lower = arena_array(arena, char, name.size + 1);
    for (size_t i = 0; i < name.size; i++) {
        bool is_capital = name.data[i] >= 'A' && name.data[i] <= 'Z';
        lower[i] = (char)(name.data[i] + (is_capital ? 'a' - 'A' : 0));
    }
    return lower;
}

/* The path counts as it is sent, the parameters' names in lower case, and their values as they
 * were before their escaping. */
static void append_resource(buffer_t *out, const char *account, const char *url, arena_t *arena) {
    const char *path = strstr(url, "://") + strlen("://");
    path += strcspn(path, "/");
    const char *at = path + strcspn(path, "?");
    buffer_printf(out, "\n/%s%.*s", account, (int)(at - path), path);

    http_headers_t parameters = {0};
    while (*at) {
        slice_t name = {at + 1, strcspn(at + 1, "=")};
        at = name.data + name.size + 1;
        slice_t value = {at, strcspn(at, "&")};
        at += value.size;
        http_add_header(&parameters, lower_case(name, arena), http_unescape(value, arena), arena);
    }
    append_sorted(out, parameters);
}

static status_t sign_with_key(const azure_account_t *account, http_request_t *request,
                              arena_t *arena, failure_t *err) {
    buffer_t text = {0};
    buffer_printf(&text, "%s", request->method);
    append_headers(&text, request, arena);
    append_resource(&text, account->name, request->url, arena);
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    bool done = HMAC(EVP_sha256(), account->key.data, (int)account->key.size,
                     (const uint8_t *)text.data, text.size, digest, &size) != NULL;
    buffer_free(&text);
    if (!done) {
        return failure_set(err, STATUS_IO, "OpenSSL cannot compute HMAC-SHA256");
    }
    slice_t proof = base64_encode((slice_t){(const char *)digest, size}, arena);
    slice_t header = arena_printf(arena, "SharedKey %s:%.*s", account->name, SLICE_ARGS(proof));
    http_add_header(&request->headers, "Authorization", header.data, arena);
    return STATUS_OK;
}

status_t azure_account_sign(void *context, http_request_t *request, arena_t *arena,
                            failure_t *err) {
    const azure_account_t *account = context;
    http_add_header(&request->headers, "x-ms-date", date_now(arena), arena);
    http_add_header(&request->headers, "x-ms-version", API_VERSION, arena);
    if (account->key.size) {
        return sign_with_key(account, request, arena, err);
    }
    char joint = strchr(request->url, '?') ? '&' : '?';
    request->url = arena_printf(arena, "%s%c%s", request->url, joint, account->signature.data).data;
    return STATUS_OK;
}
