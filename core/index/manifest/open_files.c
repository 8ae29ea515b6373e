#include "core/index/manifest/open_files.h"

#include <pthread.h>
#include <search.h>

#include "core/base/memory.h"

/* It also guards each file's `references` and `is_listed`. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

static int compare_files(const void *left, const void *right) {
    const open_file_t *a = left;
    const open_file_t *b = right;
    int order = a->owner != b->owner ? COMPARE(a->owner, b->owner)
                                     : COMPARE((uintptr_t)a->store, (uintptr_t)b->store);
    return order ? order : slice_compare(a->name, b->name);
}

static void destroy(open_file_t *file) {
    free((char *)file->name.data);
    file->destroy(file);
}

open_file_t *open_file_find(const store_t *store, slice_t name) {
    open_file_t key = {.store = store, .owner = store->owner, .name = name};
    pthread_mutex_lock(&mutex);
    open_file_t **node = tfind(&key, &tree, compare_files);
    open_file_t *found = node ? *node : NULL;
    if (found) {
        found->references++;
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

open_file_t *open_file_add(open_file_t *file, const store_t *store, slice_t name) {
    file->store = store;
    file->owner = store->owner;
    file->name = (slice_t){memcpy(zalloc(name.size + 1), name.data, name.size), name.size};
    pthread_mutex_lock(&mutex);
    open_file_t **node = tsearch(file, &tree, compare_files);
    open_file_t *shared = node ? *node : file; /* out of memory, it stays unlisted */
    shared->is_listed = node != NULL;
    shared->references++;
    pthread_mutex_unlock(&mutex);
    if (shared != file) {
        destroy(file);
    }
    return shared;
}

open_file_t *open_file_retain(open_file_t *file) {
    if (file) {
        pthread_mutex_lock(&mutex);
        file->references++;
        pthread_mutex_unlock(&mutex);
    }
    return file;
}

static void release(open_file_t *file, bool forgets) {
    pthread_mutex_lock(&mutex);
    bool is_last = --file->references == 0;
    if (file->is_listed && (is_last || forgets)) {
        tdelete(file, &tree, compare_files);
        file->is_listed = false;
    }
    pthread_mutex_unlock(&mutex);
    if (is_last) {
        destroy(file);
    }
}

void open_file_release(open_file_t *file) {
    if (file) {
        release(file, false);
    }
}

void open_file_forget(open_file_t *file) {
    release(file, true);
}
