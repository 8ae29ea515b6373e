/* The files that this process has open, by store and name, so that all its threads share one
 * mapping of each. A file is listed only while someone holds it. Any thread may use the list. */
#pragma once

#include "core/io/store/store.h"

/* The first member of each kind of open file. The caller sets only `destroy`. */
typedef struct open_file {
    void (*destroy)(struct open_file *file);
    const store_t *store;
    uint64_t owner; /* the store's, since a later store may get the same address */
    slice_t name;   /* also a C string */
    size_t references;
    bool is_listed;
} open_file_t;

/* A new reference, or NULL. */
open_file_t *open_file_find(const store_t *store, slice_t name);
/* Lists a file that the caller has just opened, and returns a reference. If another thread has
 * listed one of that name meanwhile, the result is that one, and `file` is destroyed. */
open_file_t *open_file_add(open_file_t *file, const store_t *store, slice_t name);

/* Both take NULL too. */
open_file_t *open_file_retain(open_file_t *file);
void open_file_release(open_file_t *file);
/* Releases a file and takes it off the list, so that the next to need it opens it again. */
void open_file_forget(open_file_t *file);

static inline bool open_file_is_from(const open_file_t *file, const store_t *store) {
    return file->store == store && file->owner == store->owner;
}
