/* Collection-wide figures, from the aggregator. Tallies that the catalog knows are not asked for.
 */
#include "actors/coordinator/rpc/rpc.h"

/* What the scanners of a node may hold of one summary between them, and each at the least. */
enum { PARTS_BYTES = 16 << 20, LEAST_PART_BYTES = 2 << 20, MOST_PART_BYTES = 8 << 20 };

typedef struct {
    errand_t errand;
    gathered_t *gathered;
    bool summarises;
    assignment_t *assignments;
    size_t assignment_count;
    tally_t *tallies;
    size_t tally_count;
    term_t *unknown;
    size_t *places; /* of each unknown term among all */
    size_t unknown_count;
} inquire_t;

static address_t aggregator_of(const job_t *job) {
    return address_of(address_node(job->desk->address), ACTOR_AGGREGATOR, desk_lane(job->desk));
}

static status_t receive(errand_t *errand, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    (void)now_ns;
    inquire_t *self = (inquire_t *)errand;
    if (message->type != MESSAGE_gathered) {
        return STATUS_OK;
    }
    errand->ended = true;
    const gathered_t *gathered = &message->gathered;
    if (gathered->failure.code) {
        *err = gathered->failure;
        /* Past the first class, only a summary has more room in the next. */
        if (self->summarises || job->size == SIZE_SMALL) {
            job_outgrow(job, err);
        }
        for (size_t i = 0; i < self->assignment_count; i++) {
            if (self->assignments[i].scanner == gathered->culprit) {
                return job_blame(job, &self->assignments[i], err);
            }
        }
        return failure_code(err);
    }
    assert(gathered->tallies_count == self->unknown_count);
    for (size_t i = 0; i < self->unknown_count; i++) {
        self->tallies[self->places[i]] = gathered->tallies[i];
        catalog_remember(job->catalog, job->target.collection, &self->unknown[i],
                         gathered->tallies[i]);
    }
    record_clone(gathered_record(), self->gathered, gathered, &job->arena);
    self->gathered->tallies = self->tallies;
    self->gathered->tallies_count = self->tally_count;
    return STATUS_OK;
}

static void abandon(errand_t *errand, job_t *job, outbox_t *outbox, failure_t *err) {
    (void)errand;
    outbox_send(outbox, MESSAGE(cancel, aggregator_of(job), job->id, .reason = {0}));
    if (err) {
        failure_prefix(err, "the stats aggregator has not answered");
    }
}

static void recall(inquire_t *self, job_t *job, const term_t *terms, size_t count) {
    self->tallies = self->gathered->tallies = arena_array(&job->arena, tally_t, count);
    self->tally_count = self->gathered->tallies_count = count;
    self->unknown = arena_array(&job->arena, term_t, count);
    self->places = arena_array(&job->arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        if (!catalog_recall(job->catalog, job->target.collection, &terms[i], &self->tallies[i])) {
            self->unknown[self->unknown_count] = terms[i];
            self->places[self->unknown_count++] = i;
        }
    }
}

static void set_bounds(inquiry_t *inquiry, const job_t *job, size_t scanners) {
    const bounds_t *bounds = job_bounds(job);
    inquiry->most_words = bounds->prefix_words;
    inquiry->summary.budget_bytes = bounds->summary_bytes;
    inquiry->summary.most_items = bounds->summary_items;
    inquiry->response_bytes = bounds->response_bytes;
    size_t share = PARTS_BYTES * job->desk->atlas.outlook.sightings_count / scanners;
    inquiry->part_bytes = MINIMUM(MAXIMUM(share, LEAST_PART_BYTES), MOST_PART_BYTES);
}

status_t job_inquire(job_t *job, const inquiry_t *inquiry, gathered_t *gathered, outbox_t *outbox,
                     failure_t *err) {
    TRY(job_fit(job, (needs_t){.clauses = inquiry->prefixes_count}, err));
    inquire_t *self =
        job_add_errand(job, sizeof *self, (errand_t){.receive = receive, .abandon = abandon});
    self->gathered = gathered;
    self->summarises = inquiry->summarises;
    recall(self, job, inquiry->terms, inquiry->terms_count);
    self->errand.ended = !self->unknown_count && !inquiry->prefixes_count && !inquiry->summarises;
    if (self->errand.ended) {
        return STATUS_OK;
    }
    demand_t demand = {job->collection, job->target.version,
                       .least_rows = inquiry->summarises ? LEAST_ROWS_IN_FULL : UINT64_MAX};
    TRY(job_route(job, demand, job_shares_scanners(job, &inquiry->source), &self->assignments,
                  &self->assignment_count, err));
    /* The aggregator gives up a little before the job does, since it knows which shard is late. */
    int64_t remaining_ns = job_deadline_ns(job) - outbox->now_ns;
    message_t *request =
        MESSAGE(gather, aggregator_of(job), job->id, .target = job->target,
                .fingerprint = job->fingerprint, .budget_ns = remaining_ns - remaining_ns / 16,
                .timeout_ms = job->timeout_ms, .inquiry = *inquiry);
    gather_t *gather = &request->gather;
    gather->inquiry.terms = self->unknown;
    gather->inquiry.terms_count = self->unknown_count;
    set_bounds(&gather->inquiry, job, self->assignment_count);
    gather->assignments = self->assignments;
    gather->assignments_count = self->assignment_count;
    outbox_send(outbox, request);
    return STATUS_OK;
}
