/* The places in a collection's entry that name files, for those who give the files new names. */
#pragma once

#include "core/index/manifest/manifest.h"

typedef struct {
    file_entry_t **items;
    size_t count;
} file_places_t;

/* Appends every file_entry that has a name, at any depth. They point into the collection. */
void file_places_add(file_places_t *places, collection_entry_t *collection, arena_t *arena);
