/* Fetching documents by id, with one request to each scanner that is needed.
 *
 * A small job asks them all at once, after it has been granted memory for the documents. Any other
 * asks the heavy scanner of one node after another, so that it is never sent more than its bound.
 */
#include "actors/coordinator/rpc/rpc.h"
#include "proto/receipt.h"

/* What a small job claims, and may be sent, in all and for each id. */
enum { SMALL_FETCH_BYTES = 1 << 20, SMALL_DOCUMENT_BYTES = 8 << 10 };

typedef struct {
    assignment_t assignment;
    struct wanted {
        slice_t id;
        uint32_t shard;
        size_t place; /* among all the ids */
    } * wanted;
    size_t count;
    size_t received;
} portion_t;

typedef struct {
    rpc_t rpc;
    found_t *found;
    portion_t *portions;
    size_t portion_count;
    size_t portions_sent;
    size_t awaited;
    projection_t projection;
    uint64_t bytes_left;
    pool_claim_t claim;
} fetch_rpc_t;

static portion_t *portion_of(const fetch_rpc_t *self, address_t scanner) {
    for (size_t i = 0; i < self->portions_sent; i++) {
        if (self->portions[i].assignment.scanner == scanner) {
            return &self->portions[i];
        }
    }
    return NULL;
}

/* The bytes will be spliced into a response, which they must not be able to break. */
static status_t check_found(const found_t *found, failure_t *err) {
    const slice_t parts[] = {found->document, found->explanation, found->highlights};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        pack_shape_t shape;
        TRY(parts[i].size ? pack_check(&shape, parts[i], err) : STATUS_OK);
    }
    return STATUS_OK;
}

static slice_t keep(job_t *job, slice_t bytes) {
    return bytes.size ? arena_copy(&job->lists, bytes) : bytes;
}

static status_t receive(rpc_t *rpc, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    (void)now_ns;
    fetch_rpc_t *self = (fetch_rpc_t *)rpc;
    portion_t *portion = message->type == MESSAGE_fetched ? portion_of(self, message->from) : NULL;
    if (!portion) {
        return STATUS_OK;
    }
    const fetched_t *fetched = &message->fetched;
    if (receipt_check(&fetched->receipt, job->target.version, job->fingerprint, err)) {
        if (err->code == STATUS_LIMIT) {
            return job_escalate_on_limit(job, err);
        }
        return job_blame(job, &portion->assignment, err);
    }
    if (fetched->first != portion->received ||
        fetched->documents_count > portion->count - portion->received) {
        failure_format(err, STATUS_INCOMPLETE,
                       "documents were lost: number %u came when %zu was due", fetched->first,
                       portion->received);
        return job_blame(job, &portion->assignment, err);
    }
    bool is_remote = address_node(message->from) != address_node(job->context->address);
    for (size_t i = 0; i < fetched->documents_count; i++) {
        const found_t *found = &fetched->documents[i];
        if (found_bytes(found) > self->bytes_left) {
            response_too_large(err);
            return job_escalate_on_limit(job, err);
        }
        if (is_remote && check_found(found, err)) {
            return job_blame(job, &portion->assignment, err);
        }
        self->bytes_left -= found_bytes(found);
        self->found[portion->wanted[portion->received++].place] =
            (found_t){keep(job, found->document), keep(job, found->explanation),
                      keep(job, found->highlights)};
    }
    self->awaited -= fetched->documents_count;
    rpc->ended = self->awaited == 0;
    return STATUS_OK;
}

static void abandon(rpc_t *rpc, job_t *job, outbox_t *outbox, failure_t *err) {
    const fetch_rpc_t *self = (fetch_rpc_t *)rpc;
    if (err && pool_claim_waits(&self->claim)) {
        job_fail_for_memory(job, err);
    }
    for (const portion_t *portion = self->portions; portion < self->portions + self->portions_sent;
         portion++) {
        if (portion->received < portion->count) {
            outbox_send(outbox,
                        MESSAGE(cancel, portion->assignment.scanner, job->id, .reason = {0}));
            if (err) {
                failure_prefix(err, "documents are missing");
                assignment_blame(&portion->assignment, err);
                err = NULL;
            }
        }
    }
}

/* In the order of the rows, so that neighbours are decompressed together. */
static int compare_wanted(const void *left, const void *right) {
    const struct wanted *a = left;
    const struct wanted *b = right;
    return a->shard != b->shard ? COMPARE(a->shard, b->shard) : slice_compare(a->id, b->id);
}

static void send_portion(const fetch_rpc_t *self, job_t *job, portion_t *portion,
                         outbox_t *outbox) {
    sort_array(portion->wanted, portion->count, sizeof *portion->wanted, compare_wanted);

    slice_t *ids = arena_array(&job->lists, slice_t, portion->count);
    for (size_t i = 0; i < portion->count; i++) {
        ids[i] = portion->wanted[i].id;
    }
    outbox_send(outbox, MESSAGE(fetch, portion->assignment.scanner, job->id, .target = job->target,
                                .ids = ids, .ids_count = portion->count,
                                .projection = self->projection, .most_bytes = self->bytes_left,
                                .most_block_bytes = job_limits(job)->block_bytes));
}

static void advance(rpc_t *rpc, job_t *job, outbox_t *outbox) {
    fetch_rpc_t *self = (fetch_rpc_t *)rpc;
    while (self->portions_sent < self->portion_count && !pool_claim_waits(&self->claim)) {
        portion_t *next = &self->portions[self->portions_sent];
        if (job->size > SIZE_SMALL && self->portions_sent && next[-1].received < next[-1].count) {
            return;
        }
        send_portion(self, job, next, outbox);
        self->portions_sent++;
    }
}

static void release(rpc_t *rpc) {
    pool_release(&((fetch_rpc_t *)rpc)->claim);
}

static void deal_ids(fetch_rpc_t *self, job_t *job, const slice_t *ids, const size_t *counts) {
    size_t shard_count = job->collection->shards_count;
    portion_t **portion_of_shard = arena_array(&job->lists, portion_t *, shard_count);
    for (portion_t *portion = self->portions; portion < self->portions + self->portion_count;
         portion++) {
        size_t count = 0;
        for (size_t i = 0; i < portion->assignment.pieces_count; i++) {
            uint32_t shard = portion->assignment.pieces[i].shard;
            portion_of_shard[shard] = portion;
            count += counts[shard];
        }
        portion->wanted = arena_array(&job->lists, struct wanted, count);
    }
    for (size_t i = 0; i < self->awaited; i++) {
        uint32_t shard = shard_of(ids[i], shard_count);
        portion_t *portion = portion_of_shard[shard];
        portion->wanted[portion->count++] = (struct wanted){ids[i], shard, i};
    }
}

status_t job_fetch(job_t *job, const slice_t *ids, size_t count, const projection_t *projection,
                   found_t **found, outbox_t *outbox, failure_t *err) {
    (void)outbox;
    arena_t *arena = &job->lists;
    size_t shard_count = job->collection->shards_count;
    bool *needed = arena_array(arena, bool, shard_count);
    size_t *counts = arena_array(arena, size_t, shard_count);
    for (size_t i = 0; i < count; i++) {
        uint32_t shard = shard_of(ids[i], shard_count);
        needed[shard] = true;
        counts[shard]++;
    }
    assignment_t *assignments;
    size_t portion_count;
    TRY(job_route(job, (demand_t){job->collection, job->target.version, needed, UINT64_MAX},
                  job->size == SIZE_SMALL, &assignments, &portion_count, err));

    fetch_rpc_t *self = job_add_rpc(job, sizeof *self,
                                    (rpc_t){.receive = receive,
                                            .advance = advance,
                                            .abandon = abandon,
                                            .release = release,
                                            .ended = count == 0});
    *found = self->found = arena_array(arena, found_t, count);
    self->awaited = count;
    self->projection = *projection;
    self->portions = arena_array(arena, portion_t, portion_count);
    self->portion_count = portion_count;
    for (size_t i = 0; i < portion_count; i++) {
        self->portions[i].assignment = assignments[i];
    }
    deal_ids(self, job, ids, counts);

    self->bytes_left = job_response_bytes(job, count);
    if (job->size == SIZE_SMALL && !job_is_about_tokens(job)) {
        self->bytes_left =
            MINIMUM(self->bytes_left, SMALL_FETCH_BYTES + count * SMALL_DOCUMENT_BYTES);
        self->claim.owner = job->claim.owner;
        pool_claim(&job->context->fetch_budget, &self->claim, self->bytes_left);
    }
    return STATUS_OK;
}
