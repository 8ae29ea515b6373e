/* Reads, writes and deletes single documents, whether they are pending or in a segment. */
#pragma once

#include "core/index/commit/pending.h"
#include "core/input/input.h"

typedef struct {
    transaction_t *transaction;
    pending_t *pending;
    collection_entry_t *collection; /* of the transaction */
    bool may_defer;                 /* as the change says */
    widened_fields_t *widened;      /* gets the fields that an input widens; may be NULL */
} document_writer_t;

typedef struct {
    document_t *items;
    size_t count;
} documents_t;

/* Fails as `overloaded`, which defers the change until it has been prepared. */
status_t upsert_defer(const char *reason, failure_t *err);

/* The document as it was given, with its vectors and the spellings of its cells; null if there is
 * none. */
MUST_CHECK status_t upsert_fetch(const document_writer_t *writer, slice_t id,
                                 document_reader_t *reader, value_t *out, arena_t *arena,
                                 failure_t *err);
/* Adds 1 to `deleted` if there was such a document. */
MUST_CHECK status_t upsert_delete(const document_writer_t *writer, slice_t id, uint64_t *deleted,
                                  failure_t *err);

/* An input for the collection, in which each document must have an id. */
MUST_CHECK status_t upsert_new_input(const document_writer_t *writer, input_t **out,
                                     failure_t *err);
MUST_CHECK status_t upsert_add_packed(input_t *input, bytes_t upserts, failure_t *err);
/* Finishes such an input, embeds it, and adds what it infers to the collection's schema. */
MUST_CHECK status_t upsert_take_input(const document_writer_t *writer, input_t *input,
                                      documents_t *out, failure_t *err);
/* Does those three steps for a change's upserts, in which no id may come twice. */
MUST_CHECK status_t upsert_read(const document_writer_t *writer, bytes_t upserts, documents_t *out,
                                failure_t *err);

/* Adds its counts to `outcome`. */
MUST_CHECK status_t upsert_put(const document_writer_t *writer, documents_t documents,
                               outcome_t *outcome, failure_t *err);
