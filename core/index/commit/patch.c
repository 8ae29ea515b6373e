/* A first pass chains together the patches of each id. The second then takes one document at a
 * time through all of its patches, so memory does not grow with the size of the documents. */
#include "core/index/commit/patch.h"

#include "core/index/commit/change.h"
#include "core/index/commit/packed_list.h"
#include "core/input/ids.h"
#include "core/input/patching.h"

/* Past this much beyond its own size, a document that is patched often is moved to a new arena. */
enum { GARBAGE_BYTES = 4 << 20 };

static const row_source_t SOURCE = {.name = "patch", .unit = "document"};

typedef struct {
    uint32_t offset; /* in the packed patches */
    uint32_t next;   /* the next patch for the same id; 0 if there is none */
} patch_link_t;

typedef struct {
    uint32_t first;
    uint32_t last;
} patch_chain_t;

typedef struct {
    const document_writer_t *writer;
    bytes_t patches;
    ids_t ids;
    intern_t patched;           /* ids */
    LIST(patch_chain_t) chains; /* by the number of the id */
    LIST(patch_link_t) links;   /* by the number of the patch */
    uint32_t next_chain;
    uint64_t weight; /* of the work so far */
    document_reader_t *reader;
    arena_t arena; /* of the current patch or document */
} patcher_t;

static status_t link_patch(patcher_t *self, packed_list_t *list, row_place_t place,
                           failure_t *err) {
    uint32_t number = (uint32_t)self->links.count;
    list_push(&self->links,
              (patch_link_t){.offset = (uint32_t)(self->patches.size - list->reader.rest.size)});
    value_t patch;
    arena_reset(&self->arena);
    TRY(packed_list_next(list, &patch, &self->arena, err));
    if (patch.kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_INVALID, "a patch must be an object, not %s",
                           value_kind_name(patch.kind));
    }
    slice_t id;
    TRY(ids_assign(&self->ids, &patch, place, 0, &id, &self->arena, err));
    uint32_t chain = intern_add(&self->patched, id);
    if (chain == self->chains.count) {
        list_push(&self->chains, (patch_chain_t){number, number});
    } else {
        self->links.items[self->chains.items[chain].last].next = number;
        self->chains.items[chain].last = number;
    }
    return STATUS_OK;
}

static status_t patcher_open(patcher_t *self, const document_writer_t *writer, bytes_t patches,
                             failure_t *err) {
    *self = (patcher_t){.writer = writer,
                        .patches = patches,
                        .ids = {.field = writer->collection->schema.id_field, .required = true},
                        .reader = document_reader_new()};
    if (patches.size > UINT32_MAX) {
        return failure_set(err, STATUS_LIMIT, "the patches take %zu bytes, and the limit is %u",
                           patches.size, UINT32_MAX);
    }
    packed_list_t list;
    TRY(packed_list_open(&list, patches, err));
    for (size_t i = 0; i < list.count; i++) {
        row_place_t place = {&SOURCE, i + 1};
        if (link_patch(self, &list, place, err)) {
            return failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(place));
        }
    }
    return STATUS_OK;
}

static void patcher_close(patcher_t *self) {
    ids_free(&self->ids);
    intern_free(&self->patched);
    free(self->chains.items);
    free(self->links.items);
    document_reader_destroy(&self->reader);
    arena_free(&self->arena);
}

static status_t patch_once(patcher_t *self, slice_t id, uint32_t number, value_t *document,
                           failure_t *err) {
    arena_t *arena = &self->arena;
    row_place_t place = {&SOURCE, number + 1};
    if (document->kind == VALUE_NULL) {
        TRY(upsert_fetch(self->writer, id, self->reader, document, arena, err));
    }
    if (document->kind == VALUE_NULL) {
        return failure_set(err, STATUS_NOT_FOUND, "there is no document \"%.*s\"", SLICE_ARGS(id));
    }
    value_t patch;
    pack_reader_t reader =
        pack_reader_of(slice_from(self->patches, self->links.items[number].offset), arena);
    TRY(pack_read(&reader, &patch, err));
    slice_t found; /* not needed, but the id gets the collection's name for it */
    TRY(ids_assign(&self->ids, &patch, place, 0, &found, arena, err));
    return patch_merge(document, &patch, &self->writer->collection->schema, arena, err);
}

/* Moves the document to a fresh arena, and returns its size there. */
static size_t drop_garbage(patcher_t *self, value_t *document) {
    arena_t fresh = {0};
    *document = value_clone(document, &fresh);
    arena_free(&self->arena);
    self->arena = fresh;
    return fresh.used_bytes;
}

/* An input_next_fn. The document lasts until the next call. */
static status_t next_patched(void *context, value_t *document, arena_t *unused, failure_t *err) {
    (void)unused;
    patcher_t *self = context;
    slice_t id = intern_key(&self->patched, self->next_chain);
    uint32_t number = self->chains.items[self->next_chain++].first;
    size_t live_bytes = 0;
    *document = (value_t){0};
    arena_reset(&self->arena);
    do {
        if (self->arena.used_bytes > 2 * live_bytes + GARBAGE_BYTES) {
            live_bytes = drop_garbage(self, document);
        }
        row_place_t place = {&SOURCE, number + 1};
        size_t before = self->arena.used_bytes;
        uint64_t counted = 0;
        bool is_last = !self->links.items[number].next;
        if (patch_once(self, id, number, document, err) ||
            (is_last && change_weigh_values(document, &counted, err))) {
            return failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(place));
        }
        self->weight += self->arena.used_bytes - before;
        if (self->writer->may_defer && self->weight > (uint64_t)2 * CHANGE_LIGHT_BYTES) {
            return upsert_defer("the documents that it patches are large", err);
        }
    } while ((number = self->links.items[number].next));
    return STATUS_OK;
}

status_t patch_add_to_input(const document_writer_t *writer, bytes_t patches, input_t *input,
                            failure_t *err) {
    patcher_t patcher;
    bool failed =
        patcher_open(&patcher, writer, patches, err) ||
        input_add_each(input, patcher.chains.count, next_patched, &patcher, "patched", err);
    patcher_close(&patcher);
    return failed ? failure_code(err) : STATUS_OK;
}

status_t patch_apply(const document_writer_t *writer, bytes_t patches, outcome_t *outcome,
                     failure_t *err) {
    input_t *input = NULL;
    documents_t documents = {0};
    bool failed = patches.size && (upsert_new_input(writer, &input, err) ||
                                   patch_add_to_input(writer, patches, input, err) ||
                                   upsert_take_input(writer, input, &documents, err));
    input_destroy(&input);
    return failed ? failure_code(err) : upsert_put(writer, documents, outcome, err);
}
