/* Turns texts into vectors, through a service that speaks OpenAI's /v1/embeddings. Its address and
 * key come from the environment alone. One thread at a time may use a sidecar. */
#pragma once

#include "core/embed/service_address.h"
#include "core/schema/schema.h"

#define SIDECAR_MODEL "TUTTI_EMBED_MODEL"
#define SIDECAR_DEFAULT_MODEL "all-MiniLM-L6-v2"

/* The most that goes in one request, unless one text is longer. */
enum { SIDECAR_BATCH_TEXTS = 32, SIDECAR_BATCH_BYTES = 128 << 10 };

typedef struct sidecar sidecar_t;

/* `invalid` if no sidecar is configured. With `queries`, timeouts and waits are shorter and retries
 * fewer. */
MUST_CHECK status_t sidecar_open(sidecar_t **out, bool queries, failure_t *err);
void sidecar_destroy(sidecar_t **sidecar);

/* `invalid` if the environment names another model than the field's. */
MUST_CHECK status_t sidecar_check_model(const field_t *field, failure_t *err);

/* Writes one validated vector per text to `vectors`. Fails with `unavailable` if the sidecar is
 * down, slow or refuses access, and with `mismatch` if its reply is wrong.
 *
 * It fails with `limit`, at the first try, if and only if the sidecar refuses one of the texts or
 * all of them together as too long. Services do not say reliably which: ask again with fewer texts,
 * and if one alone is refused, with a shorter one. */
MUST_CHECK status_t sidecar_embed(sidecar_t *sidecar, const field_t *field, const slice_t *texts,
                                  size_t count, float *vectors, failure_t *err);

/* Finds a model's dimensions by embedding one word. */
MUST_CHECK status_t sidecar_dimensions(sidecar_t *sidecar, slice_t model, size_t *dimensions,
                                       failure_t *err);
