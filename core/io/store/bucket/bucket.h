/* What each object service provides; object_store.h makes a store of it. Any thread may use one.
 *
 * Keys are whole, with the database's prefix, and not yet escaped. A failure gives only its cause,
 * since the store adds the action and the file. The arena is scratch space for the call. */
#pragma once

#include "core/io/store/bucket/listing.h"

typedef struct bucket bucket_t;

/* The name of the metadata in which an object keeps its stamp. */
#define BUCKET_STAMP "tuttistamp"

typedef struct {
    const char *key;
    int fd; /* -1 if the size is 0 */
    uint64_t size;
    const char *stamp;   /* hex digits, by which a writer whose reply was lost knows its object */
    uint64_t part_bytes; /* a larger object goes in parts of this size, or more if it must */
} object_upload_t;

typedef struct {
    const char *prefix;
    const char *after; /* a key, or NULL. A service that cannot skip to it may ignore it. */
    const char *token; /* from the page before, or NULL */
    int most;          /* keys in the page: 1 to 1000 */
} page_request_t;

typedef struct {
    listing_t listing; /* of keys; `now_ns` is the response's date */
    const char *token; /* NULL on the last page */
} page_t;

typedef struct {
    /* Creates an object atomically. A key that is taken is `conflict`, even if by this upload. */
    status_t (*create)(bucket_t *bucket, const object_upload_t *upload, arena_t *arena,
                       failure_t *err);
    /* Downloads into the empty file `fd`. For this and `head`, a missing object is `not_found`. */
    status_t (*get)(bucket_t *bucket, const char *key, int fd, arena_t *arena, failure_t *err);
    /* The stamp is "" if the object has none. */
    status_t (*head)(bucket_t *bucket, const char *key, const char **stamp, arena_t *arena,
                     failure_t *err);
    /* Keys at any depth, in the order of their bytes. `out` starts as zeros. */
    status_t (*list)(bucket_t *bucket, const page_request_t *request, page_t *out, arena_t *arena,
                     failure_t *err);
    /* For a missing object, either succeeds or is `not_found`. */
    status_t (*remove)(bucket_t *bucket, const char *key, arena_t *arena, failure_t *err);
    void (*destroy)(bucket_t *bucket);
} bucket_methods_t;

/* The first member of each service's own struct. */
struct bucket {
    const bucket_methods_t *methods;
    const char *address; /* with the endpoint, so that it tells this bucket from any other */
    bool in_memory;      /* and so in no need of a cache */
};

/* `name` is what stands between :// and the next slash: letters, digits and -._ only. Each service
 * has a line in the table of store.c. */
typedef status_t bucket_opener_t(bucket_t **out, const char *name, failure_t *err);
