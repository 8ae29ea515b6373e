#include "actors/config/certificate.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "actors/config/files.h"
#include "core/base/host.h"
#include "core/base/memory.h"
#include "core/base/system.h"

#define CURVE "P-256"

enum {
    POINT_BYTES = 65,
    AUTHORITY_DAYS = 30 * 365,
    CERTIFICATE_DAYS = 10 * 365,
    RENEWAL_DAYS = 365,
    BACKDATED_DAYS = 2, /* for a client whose clock is behind */
};

struct authority {
    EVP_PKEY *key;
    X509 *certificate;
};

static status_t openssl_failure(const char *doing, const char *path, status_t code,
                                failure_t *err) {
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return failure_set(err, code, "%s %s: %s", doing, path, reason ? reason : "OpenSSL failed");
}

static slice_t text_of(BIO *memory) {
    char *data;
    size_t size = (size_t)BIO_get_mem_data(memory, &data);
    return (slice_t){data, size};
}

status_t tls_key_make(const char *path, arena_t *arena, failure_t *err) {
    EVP_PKEY *key = EVP_EC_gen(CURVE);
    BIO *pem = BIO_new(BIO_s_mem());
    status_t status = key && pem && PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL)
                          ? secret_file_write(path, text_of(pem), arena, err)
                          : openssl_failure("make", path, STATUS_IO, err);
    BIO_free(pem);
    EVP_PKEY_free(key);
    return status;
}

static status_t read_key(EVP_PKEY **out, const char *path, arena_t *arena, failure_t *err) {
    slice_t text;
    TRY(secret_file_read(path, &text, arena, err));
    BIO *pem = BIO_new_mem_buf(text.data, (int)text.size);
    *out = PEM_read_bio_PrivateKey(pem, NULL, NULL, ""); /* so that it never asks for a password */
    BIO_free(pem);
    return *out ? STATUS_OK : openssl_failure("read the key", path, STATUS_INVALID, err);
}

/* NULL unless the text is a point on the curve. */
static EVP_PKEY *parse_public_key(const char *hex) {
    unsigned char point[POINT_BYTES];
    size_t size;
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
    if (OPENSSL_hexstr2buf_ex(point, sizeof point, &size, hex, '\0') && size == sizeof point &&
        context && EVP_PKEY_fromdata_init(context) > 0) {
        OSSL_PARAM parameters[] = {OSSL_PARAM_utf8_string("group", CURVE, strlen(CURVE)),
                                   OSSL_PARAM_octet_string("pub", point, size), OSSL_PARAM_END};
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    }
    EVP_PKEY_CTX_free(context);
    ERR_clear_error();
    return key;
}

bool tls_key_is_valid(const char *key) {
    EVP_PKEY *parsed = parse_public_key(key);
    bool is_valid = parsed != NULL;
    EVP_PKEY_free(parsed);
    return is_valid;
}

status_t tls_key_public(const char *path, const char **key, arena_t *arena, failure_t *err) {
    EVP_PKEY *secret;
    TRY(read_key(&secret, path, arena, err));
    unsigned char point[POINT_BYTES];
    size_t size;
    char *hex = arena_array(arena, char, 2 * sizeof point + 1);
    bool fits = EVP_PKEY_get_octet_string_param(secret, "pub", point, sizeof point, &size) &&
                OPENSSL_buf2hexstr_ex(hex, 2 * sizeof point + 1, NULL, point, size, '\0') &&
                tls_key_is_valid(hex);
    EVP_PKEY_free(secret);
    *key = hex;
    return fits ? STATUS_OK : failure_set(err, STATUS_INVALID, "%s is no key on " CURVE, path);
}

static status_t read_certificate(X509 **out, const char *path, arena_t *arena, failure_t *err) {
    slice_t text;
    TRY(path_read_all(path, &text, arena, err));
    BIO *pem = BIO_new_mem_buf(text.data, (int)text.size);
    *out = PEM_read_bio_X509(pem, NULL, NULL, NULL);
    BIO_free(pem);
    return *out ? STATUS_OK : openssl_failure("read the certificate", path, STATUS_INVALID, err);
}

/* An authority's certificate has no `alternative_name`. */
typedef struct {
    const char *name;
    const char *alternative_name;
    EVP_PKEY *key;
} x509_subject_t;

static bool add_extensions(X509 *certificate, X509 *issuer, const x509_subject_t *subject) {
    bool is_server = subject->alternative_name != NULL;
    const struct {
        int id;
        const char *value;
    } extensions[] = {
        {NID_basic_constraints, is_server ? "critical,CA:FALSE" : "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, is_server ? "critical,digitalSignature" : "critical,keyCertSign"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, is_server ? "keyid" : NULL},
        {NID_ext_key_usage, is_server ? "serverAuth" : NULL},
        {NID_subject_alt_name, subject->alternative_name},
    };
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool added = true;
    for (size_t i = 0; added && i < COUNT_OF(extensions); i++) {
        if (extensions[i].value) {
            X509_EXTENSION *extension =
                X509V3_EXT_nconf_nid(NULL, &context, extensions[i].id, extensions[i].value);
            added = extension && X509_add_ext(certificate, extension, -1);
            X509_EXTENSION_free(extension);
        }
    }
    return added;
}

/* An authority that has no certificate yet signs its own. The name goes in the organization field,
 * since some clients would take a common name for a host's. */
static bool fill(X509 *certificate, const authority_t *authority, const x509_subject_t *subject) {
    X509 *issuer = authority->certificate ? authority->certificate : certificate;
    int days = authority->certificate ? CERTIFICATE_DAYS : AUTHORITY_DAYS;
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), entropy_u64() | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATED_DAYS, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                                      (const unsigned char *)subject->name, -1, -1, 0) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_set_pubkey(certificate, subject->key) &&
           add_extensions(certificate, issuer, subject) &&
           X509_sign(certificate, authority->key, EVP_sha256());
}

static status_t issue(const authority_t *authority, const x509_subject_t *subject, const char *path,
                      arena_t *arena, failure_t *err) {
    X509 *certificate = X509_new();
    BIO *pem = BIO_new(BIO_s_mem());
    bool made = certificate && pem && fill(certificate, authority, subject) &&
                PEM_write_bio_X509(pem, certificate);
    status_t status = made ? public_file_write(path, text_of(pem), arena, err)
                           : openssl_failure("make", path, STATUS_IO, err);
    BIO_free(pem);
    X509_free(certificate);
    return status;
}

static status_t load_authority(authority_t *authority, const char *key_path,
                               const char *certificate_path, arena_t *arena, failure_t *err) {
    bool is_new = !path_exists(certificate_path);
    TRY(is_new && !path_exists(key_path) ? tls_key_make(key_path, arena, err) : STATUS_OK);
    TRY(read_key(&authority->key, key_path, arena, err));
    if (is_new) {
        const char *name = arena_printf(arena, "tutti fleet %016" PRIx64, entropy_u64()).data;
        TRY(issue(authority, &(x509_subject_t){name, NULL, authority->key}, certificate_path, arena,
                  err));
    }
    TRY(read_certificate(&authority->certificate, certificate_path, arena, err));
    return X509_check_private_key(authority->certificate, authority->key)
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "%s is not the key of %s", key_path,
                             certificate_path);
}

status_t authority_open(authority_t **out, const char *key_path, const char *certificate_path,
                        arena_t *arena, failure_t *err) {
    authority_t *authority = zalloc(sizeof *authority);
    if (load_authority(authority, key_path, certificate_path, arena, err)) {
        authority_destroy(&authority);
        return failure_wrap(err, "the fleet's CA");
    }
    *out = authority;
    return STATUS_OK;
}

void authority_destroy(authority_t **authority) {
    if (*authority) {
        EVP_PKEY_free((*authority)->key);
        X509_free((*authority)->certificate);
        free(*authority);
        *authority = NULL;
    }
}

static bool still_fits(X509 *certificate, const authority_t *authority, const char *host,
                       const EVP_PKEY *key) {
    time_t renewal = time(NULL) + (time_t)RENEWAL_DAYS * 24 * 3600;
    int names_host = host_is_address(host) ? X509_check_ip_asc(certificate, host, 0)
                                           : X509_check_host(certificate, host, 0, 0, NULL);
    return names_host == 1 && X509_verify(certificate, authority->key) == 1 &&
           EVP_PKEY_eq(X509_get0_pubkey(certificate), key) == 1 &&
           X509_cmp_time(X509_get0_notAfter(certificate), &renewal) > 0;
}

status_t authority_certify(const authority_t *authority, const char *path, const char *name,
                           const char *host, const char *key, arena_t *arena, failure_t *err) {
    x509_subject_t subject = {
        name, arena_printf(arena, "%s:%s", host_is_address(host) ? "IP" : "DNS", host).data,
        parse_public_key(key)};
    X509 *present = NULL;
    bool kept = !read_certificate(&present, path, arena, err) &&
                still_fits(present, authority, host, subject.key);
    status_t status = kept ? STATUS_OK : issue(authority, &subject, path, arena, err);
    X509_free(present);
    EVP_PKEY_free(subject.key);
    return status;
}
