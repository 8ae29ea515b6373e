/* Google's application default credentials, and the access tokens that are got with them. Any
 * thread may use them. No message holds a key or a token. */
#pragma once

#include "core/io/http/http.h"

typedef struct google_credentials google_credentials_t;

/* Takes the first of GOOGLE_APPLICATION_CREDENTIALS, gcloud's file and the metadata server, without
 * sending anything. Having none, or a faulty file, is `invalid`. Borrows `http`. */
MUST_CHECK status_t google_credentials_find(google_credentials_t **out, http_t *http,
                                            failure_t *err);
void google_credentials_destroy(google_credentials_t **credentials);

/* A `sign` for http_request_t, whose context is the credentials. It renews the token when that is
 * near its end; being refused one is `forbidden`. */
MUST_CHECK status_t google_credentials_sign(void *context, http_request_t *request, arena_t *arena,
                                            failure_t *err);
