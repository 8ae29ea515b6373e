/* Each source of credentials is a way to ask for an OAuth access token: with a signed claim (RFC
 * 7523) for a service account, with a refresh token (RFC 6749) for a user, or with nothing at the
 * metadata server. All three answer alike. They are tried in the order of Google's AIP-4110. */
#include "core/io/store/gcs/google_credentials.h"

#include "core/base/base64.h"
#include "core/base/environment.h"
#include "core/base/json.h"
#include "core/base/system.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <unistd.h>

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"
#define METADATA_TOKEN_PATH "/computeMetadata/v1/instance/service-accounts/default/token"

enum {
    CLAIM_SECONDS = 3600, /* the most that Google accepts */
    /* The metadata server repeats its token until the last few minutes: no use asking sooner. */
    RENEWAL_MARGIN_SECONDS = 180,
    TOKEN_SECONDS_MOST = 24 * 3600,
};

struct google_credentials {
    http_t *http;
    arena_t arena;
    const char *source; /* for messages */
    const char *token_url;
    slice_t quota_project;

    EVP_PKEY *key; /* of a service account, as are the next two */
    slice_t key_id;
    slice_t email;
    slice_t refresh_form; /* of a user */

    pthread_mutex_t mutex; /* guards the rest */
    buffer_t authorization;
    int64_t renew_ns; /* on the wall clock, which goes on while the machine sleeps */
};

static status_t need_text(slice_t *out, const value_t *file, const char *key, failure_t *err) {
    *out = value_get_text(file, key);
    return out->size ? STATUS_OK : failure_set(err, STATUS_INVALID, "it has no \"%s\"", key);
}

static status_t read_service_account(google_credentials_t *self, const value_t *file,
                                     failure_t *err) {
    slice_t pem;
    TRY(need_text(&self->email, file, "client_email", err));
    TRY(need_text(&pem, file, "private_key", err));
    self->key_id = value_get_text(file, "private_key_id");

    char password[] = ""; /* without one, OpenSSL would ask the terminal */
    BIO *input = BIO_new_mem_buf(pem.data, (int)pem.size);
    self->key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, password) : NULL;
    BIO_free(input);
    ERR_clear_error();
    if (!self->key || !EVP_PKEY_is_a(self->key, "RSA")) {
        return failure_set(err, STATUS_INVALID, "its \"private_key\" is no RSA key in PEM");
    }
    return STATUS_OK;
}

static status_t read_user(google_credentials_t *self, const value_t *file, failure_t *err) {
    static const char *const keys[] = {"client_id", "client_secret", "refresh_token"};
    self->refresh_form = SLICE("grant_type=refresh_token");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        slice_t text;
        TRY(need_text(&text, file, keys[i], err));
        self->refresh_form = arena_printf(&self->arena, "%s&%s=%s", self->refresh_form.data,
                                          keys[i], http_escape(text, "", &self->arena));
    }
    return STATUS_OK;
}

static status_t read_credentials(google_credentials_t *self, const char *path, failure_t *err) {
    slice_t text;
    value_t file;
    self->source = arena_copy(&self->arena, slice_of(path)).data;
    if (path_read_all(path, &text, &self->arena, err)) {
        return err->code = STATUS_INVALID; /* `not_found` would pass for a missing database */
    }
    if (json_parse(&file, text, &self->arena, err)) {
        /* The parser's own message quotes the text. */
        return failure_set(err, STATUS_INVALID, "it is not JSON");
    }
    slice_t url = value_get_text(&file, "token_uri");
    self->token_url = url.size ? arena_copy(&self->arena, url).data : TOKEN_URL;
    self->quota_project = value_get_text(&file, "quota_project_id");

    slice_t type = value_get_text(&file, "type");
    if (slice_is(type, "service_account")) {
        return read_service_account(self, &file, err);
    }
    if (slice_is(type, "authorized_user")) {
        return read_user(self, &file, err);
    }
    return failure_set(err, STATUS_INVALID,
                       "its type is \"%.*s\", not service_account or authorized_user",
                       SLICE_ARGS(type));
}

static const char *credentials_path(arena_t *arena) {
    const char *named = environment_text("GOOGLE_APPLICATION_CREDENTIALS");
    if (named) {
        return named;
    }
    const char *folder = environment_text("CLOUDSDK_CONFIG");
    const char *home = environment_text("HOME");
    if (!folder && !home) {
        return NULL;
    }
    const char *path = arena_printf(arena, "%s%s/application_default_credentials.json",
                                    folder ? folder : home, folder ? "" : "/.config/gcloud")
                           .data;
    return access(path, F_OK) == 0 ? path : NULL;
}

/* NULL off Google's own machines, where anyone could answer to the metadata server's name, unless
 * the environment names a host. */
static const char *metadata_host(arena_t *arena) {
    const char *named = environment_text("GCE_METADATA_HOST");
    const char *no_check = environment_text("NO_GCE_CHECK");
    if (named || (no_check && slice_is_any_case(slice_of(no_check), "true"))) {
        return named;
    }
    slice_t product;
    failure_t unread;
    if (path_read_all("/sys/class/dmi/id/product_name", &product, arena, &unread)) {
        return NULL;
    }
    product = slice_trim(product);
    bool on_google = slice_is(product, "Google Compute Engine") || slice_is(product, "Google");
    return on_google ? "metadata.google.internal" : NULL;
}

static status_t choose_source(google_credentials_t *self, failure_t *err) {
    const char *path = credentials_path(&self->arena);
    if (path) {
        return read_credentials(self, path, err)
                   ? failure_wrap(err, "Google credentials in %s", path)
                   : STATUS_OK;
    }
    const char *host = metadata_host(&self->arena);
    if (!host) {
        return failure_set(err, STATUS_INVALID,
                           "no Google credentials: set GOOGLE_APPLICATION_CREDENTIALS to a key "
                           "file, or run `gcloud auth application-default login`");
    }
    self->source = "the metadata server";
    self->token_url = arena_printf(&self->arena, "http://%s" METADATA_TOKEN_PATH, host).data;
    return STATUS_OK;
}

status_t google_credentials_find(google_credentials_t **out, http_t *http, failure_t *err) {
    google_credentials_t *self = zalloc(sizeof *self);
    self->http = http;
    pthread_mutex_init(&self->mutex, NULL);
    if (choose_source(self, err)) {
        google_credentials_destroy(&self);
        return failure_code(err);
    }
    *out = self;
    return STATUS_OK;
}

void google_credentials_destroy(google_credentials_t **credentials) {
    google_credentials_t *self = *credentials;
    if (self) {
        EVP_PKEY_free(self->key);
        pthread_mutex_destroy(&self->mutex);
        buffer_free(&self->authorization);
        arena_free(&self->arena);
        free(self);
        *credentials = NULL;
    }
}

static const char *base64_url(slice_t bytes, arena_t *arena) {
    slice_t standard = base64_encode(bytes, arena);
    char *text = arena_array(arena, char, standard.size + 1);
    for (size_t i = 0; i < standard.size && standard.data[i] != '='; i++) {
        char digit = standard.data[i];
        text[i] = (char)(digit == '+' ? '-' : digit == '/' ? '_' : digit);
    }
    return text;
}

static const char *encode_part(const value_t *part, arena_t *arena) {
    buffer_t json = {0};
    json_append(&json, part);
    const char *text = base64_url(buffer_slice(&json), arena);
    buffer_free(&json);
    return text;
}

/* A JSON Web Token without its signature. */
static slice_t unsigned_claim(const google_credentials_t *self, arena_t *arena) {
    value_t header = value_object();
    value_add(&header, "alg", value_text(SLICE("RS256")), arena);
    value_add(&header, "typ", value_text(SLICE("JWT")), arena);
    if (self->key_id.size) {
        value_add(&header, "kid", value_text(self->key_id), arena);
    }
    int64_t now_s = clock_wall_ns() / SECOND_NS;
    value_t claims = value_object();
    value_add(&claims, "iss", value_text(self->email), arena);
    value_add(&claims, "scope", value_text(SLICE(SCOPE)), arena);
    value_add(&claims, "aud", value_text(SLICE(TOKEN_URL)), arena); /* wherever it is sent */
    value_add(&claims, "iat", value_int(now_s), arena);
    value_add(&claims, "exp", value_int(now_s + CLAIM_SECONDS), arena);
    return arena_printf(arena, "%s.%s", encode_part(&header, arena), encode_part(&claims, arena));
}

static status_t claim_form(slice_t *out, const google_credentials_t *self, arena_t *arena,
                           failure_t *err) {
    slice_t claim = unsigned_claim(self, arena);
    size_t size = (size_t)EVP_PKEY_get_size(self->key);
    uint8_t *signature = arena_array(arena, uint8_t, size);
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool done =
        signer && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, self->key) == 1 &&
        EVP_DigestSign(signer, signature, &size, (const uint8_t *)claim.data, claim.size) == 1;
    EVP_MD_CTX_free(signer);
    if (!done) {
        ERR_clear_error();
        return failure_set(err, STATUS_INVALID, "the private key cannot sign");
    }
    *out =
        arena_printf(arena, "grant_type=%s&assertion=%s.%s",
                     http_escape(SLICE("urn:ietf:params:oauth:grant-type:jwt-bearer"), "", arena),
                     claim.data, base64_url((slice_t){(const char *)signature, size}, arena));
    return STATUS_OK;
}

static status_t ask_for_token(const google_credentials_t *self, http_response_t *response,
                              arena_t *arena, failure_t *err) {
    slice_t form = self->refresh_form;
    if (self->key) {
        TRY(claim_form(&form, self, arena, err));
    }
    http_request_t request = {.url = self->token_url};
    if (form.size) {
        request.method = "POST";
        request.body = http_bytes(form);
        http_add_header(&request.headers, "Content-Type", "application/x-www-form-urlencoded",
                        arena);
    } else {
        request.method = "GET";
        request.is_local = true;
        http_add_header(&request.headers, "Metadata-Flavor", "Google", arena);
    }
    return http_send(self->http, &request, response, arena, err);
}

static status_t renew_token(google_credentials_t *self, arena_t *arena, failure_t *err) {
    int64_t asked_ns = clock_wall_ns();
    http_response_t response;
    TRY(ask_for_token(self, &response, arena, err));
    value_t answer;
    failure_t unparsed;
    if (json_parse(&answer, response.body, arena, &unparsed)) {
        answer = value_object();
    }
    if (!http_succeeded(&response)) {
        slice_t reason =
            arena_printf(arena, "%.*s %.*s", SLICE_ARGS(value_get_text(&answer, "error")),
                         SLICE_ARGS(value_get_text(&answer, "error_description")));
        if (http_status_failure(err, &response, slice_trim(reason)) != STATUS_UNAVAILABLE) {
            err->code = STATUS_FORBIDDEN; /* OAuth refuses with 400, the metadata server with 404 */
        }
        return failure_code(err);
    }
    slice_t token = value_get_text(&answer, "access_token");
    const value_t *lifetime = value_get(&answer, "expires_in");
    if (!token.size || !lifetime || lifetime->kind != VALUE_INT || lifetime->integer < 0) {
        return failure_set(err, STATUS_IO, "the answer lacks a token or its lifetime");
    }
    int64_t lifetime_ns = MINIMUM(lifetime->integer, TOKEN_SECONDS_MOST) * SECOND_NS;
    int64_t margin_ns = MINIMUM(lifetime_ns / 2, RENEWAL_MARGIN_SECONDS * SECOND_NS);
    self->renew_ns = asked_ns + lifetime_ns - margin_ns;
    self->authorization.size = 0;
    buffer_printf(&self->authorization, "Bearer %.*s", (int)token.size, token.data);
    return STATUS_OK;
}

status_t google_credentials_sign(void *context, http_request_t *request, arena_t *arena,
                                 failure_t *err) {
    google_credentials_t *self = context;
    pthread_mutex_lock(&self->mutex);
    status_t status = clock_wall_ns() < self->renew_ns ? STATUS_OK : renew_token(self, arena, err);
    slice_t authorization = arena_copy(arena, buffer_slice(&self->authorization));
    pthread_mutex_unlock(&self->mutex);
    if (status) {
        return failure_wrap(err, "get a Google access token with %s", self->source);
    }
    http_add_header(&request->headers, "Authorization", authorization.data, arena);
    if (self->quota_project.size) {
        http_add_header(&request->headers, "X-Goog-User-Project",
                        arena_copy(arena, self->quota_project).data, arena);
    }
    return STATUS_OK;
}
