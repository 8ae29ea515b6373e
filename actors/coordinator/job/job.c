/* When a copy fails in any phase, its hits and the cutoffs that they raised are suspect. So nothing
 * is repaired: the job throws away all but its request, and starts again under a new id. */
#include "actors/coordinator/job/job.h"

#include <inttypes.h>

#include "actors/coordinator/job/handover.h"
#include "actors/coordinator/job/job_size.h"
#include "proto/api/request.h"
#include "proto/receipt.h"

/* A node that was lost a moment ago may only have had its connection cut. */
#define GRACE_NS SECOND_NS
#define PAUSE_NS (50 * MILLISECOND_NS)

enum { MOST_ATTEMPTS = 64 };

static void begin_attempt(job_t *job) {
    job->id = ++job->desk->last_id;
    job->attempts++;
    job->state = arena_alloc(&job->arena, 1, job->verb->state_size);
    job->next_step = 0;
    job->culprit = NULL;
    job->answer = (value_t){0};
    job->size = job->next_size;
    if (job->size > SIZE_SMALL) {
        pool_claim(&job->desk->budget, &job->claim, job_bounds(job)->claim_bytes);
    }
}

job_t *job_new(desk_t *desk, uint32_t turn, const verb_t *verb, const message_t *request,
               size_class_t size, int64_t started_ns) {
    job_t *job = zalloc(sizeof *job);
    job->desk = desk;
    job->route = (route_t){.atlas = &desk->atlas, .turn = turn};
    job->started_ns = started_ns;
    job->timeout_ms = DEFAULT_TIMEOUT_MS;
    job->next_size = size;
    job->verb = verb;
    message_clone(&job->request, request, &job->lasting);
    job->claim.owner =
        message_worker(request->type) == ACTOR_COORDINATOR ? request->question.owner : 0;
    if (size > SIZE_SMALL) {
        const value_t *body = &job->request.question.body;
        job->timeout_ms = handover_timeout_ms(body);
        job->packed_request = value_is_packed(body) ? body->text : (slice_t){0};
    }
    begin_attempt(job);
    return job;
}

static void release_errands(job_t *job) {
    for (; job->errands; job->errands = job->errands->next) {
        if (job->errands->release) {
            job->errands->release(job->errands);
        }
    }
}

static void end_attempt(job_t *job) {
    release_errands(job);
    catalog_release(&job->catalog);
    arena_free(&job->arena);
    arena_free(&job->lists);
    buffer_free(&job->packed);
    pool_release(&job->claim);
}

void job_destroy(job_t **job) {
    if (*job) {
        end_attempt(*job);
        route_free(&(*job)->route);
        arena_free(&(*job)->lasting);
        free(*job);
        *job = NULL;
    }
}

void *job_add_errand(job_t *job, size_t size, errand_t functions) {
    errand_t *errand = arena_alloc(&job->arena, 1, size);
    *errand = functions;
    errand->next = job->errands;
    return job->errands = errand;
}

void job_go_to(job_t *job, step_fn *step) {
    for (job->next_step = 0; job->verb->steps[job->next_step] != step;) {
        job->next_step++;
    }
}

status_t job_blame(job_t *job, const assignment_t *assignment, failure_t *err) {
    job->culprit = assignment;
    return assignment_blame(assignment, err);
}

void job_starve(const job_t *job, failure_t *err) {
    failure_format(err, STATUS_OVERLOADED,
                   "other large reads have held the memory that this one needs for its timeout of "
                   "%" PRId64 " ms",
                   job->timeout_ms);
}

static bool is_waiting(const job_t *job) {
    const errand_t *errand = job->errands;
    while (errand && errand->ended) {
        errand = errand->next;
    }
    return errand;
}

/* If `err` is not NULL, it comes to say whom the job was waiting for. */
static void abandon_errands(job_t *job, outbox_t *outbox, failure_t *err) {
    for (errand_t *errand = job->errands; errand; errand = errand->next) {
        if (!errand->ended) {
            errand->abandon(errand, job, outbox, err);
            err = NULL;
        }
    }
}

static bool refuse(job_t *job, failure_t *failure, outbox_t *outbox) {
    if (job->has_effects && failure->code == STATUS_UNAVAILABLE) {
        failure->code = STATUS_INCOMPLETE;
        failure_prefix(failure, "the write may or may not have been applied");
    }
    outbox_send(outbox, MESSAGE(answer, job->request.from, job->request.id, .failure = *failure,
                                .body = job->answer));
    return true;
}

/* What is wrong with the request itself would be wrong on any copy. */
static bool is_copys_fault(status_t code) {
    return code != STATUS_INVALID && code != STATUS_LIMIT && code != STATUS_OVERFLOW;
}

/* Only the heavy lane has the memory for a greater class. */
static bool grow(job_t *job, outbox_t *outbox) {
    if (desk_lane(job->desk) == LANE_LIGHT) {
        handover_send(job->desk, &job->request, job->next_size, job->started_ns, outbox);
        return true;
    }
    route_restart(&job->route);
    end_attempt(job);
    begin_attempt(job);
    return false;
}

/* Starts again if that may help, and otherwise answers. `lost` says that a node's work was lost. */
static bool fail(job_t *job, failure_t *failure, bool lost, outbox_t *outbox) {
    abandon_errands(job, outbox, NULL);
    if (job->next_size > job->size) {
        return grow(job, outbox);
    }
    bool copy_failed = job->culprit && is_copys_fault(failure->code);
    bool may_return =
        job->route.awaits_copy || (job->route.lost_ns && failure->code == STATUS_UNAVAILABLE &&
                                   outbox->now_ns - job->route.lost_ns < GRACE_NS);
    bool has_others = job->desk->atlas.outlook.sightings_count > 1;
    if (!has_others || job->has_effects || job->attempts >= MOST_ATTEMPTS ||
        !(lost || copy_failed || may_return)) {
        return refuse(job, failure, outbox);
    }
    if (copy_failed) {
        route_distrust(&job->route, address_node(job->culprit->scanner), failure);
    }
    job->resume_ns = may_return ? outbox->now_ns + PAUSE_NS : 0;
    route_restart(&job->route);
    end_attempt(job);
    begin_attempt(job);
    return false;
}

bool job_receive(job_t *job, const message_t *message, outbox_t *outbox) {
    failure_t failure;
    if (message->type == MESSAGE_cancel) {
        failure_format(&failure, STATUS_INCOMPLETE, "the request was cancelled: %.*s",
                       SLICE_ARGS(message->cancel.reason));
        abandon_errands(job, outbox, NULL);
        return refuse(job, &failure, outbox);
    }
    for (errand_t *errand = job->errands; errand; errand = errand->next) {
        if (!errand->ended && errand->receive(errand, job, message, outbox->now_ns, &failure)) {
            return fail(job, &failure, false, outbox);
        }
    }
    return false;
}

static status_t run_step(job_t *job, step_fn *step, outbox_t *outbox, failure_t *err) {
    if (job->packed_request.size && step == job->verb->steps[0]) {
        TRY(job->desk->is_server ? handover_check_values(job->packed_request, err) : STATUS_OK);
        TRY(pack_parse(&job->request.question.body, job->packed_request, &job->arena, err));
    }
    return step(job, outbox, err);
}

bool job_advance(job_t *job, outbox_t *outbox) {
    failure_t failure;
    if (outbox->now_ns >= job_deadline_ns(job)) {
        failure_format(&failure, STATUS_INCOMPLETE,
                       "no complete answer within the timeout of %" PRId64 " ms", job->timeout_ms);
        abandon_errands(job, outbox, &failure);
        if (pool_claim_waits(&job->claim) && !is_waiting(job)) {
            job_starve(job, &failure);
        }
        return refuse(job, &failure, outbox);
    }
    if (is_waiting(job) && route_check(&job->route, &failure) &&
        fail(job, &failure, true, outbox)) {
        return true;
    }
    while (!is_waiting(job) && !pool_claim_waits(&job->claim) && outbox->now_ns >= job->resume_ns) {
        release_errands(job);
        step_fn *step = job->verb->steps[job->next_step++];
        if (!step) {
            outbox_send(outbox,
                        MESSAGE(answer, job->request.from, job->request.id, .body = job->answer));
            return true;
        }
        if (run_step(job, step, outbox, &failure) && fail(job, &failure, false, outbox)) {
            return true;
        }
    }
    for (errand_t *errand = job->errands; errand; errand = errand->next) {
        if (!errand->ended && errand->advance) {
            errand->advance(errand, job, outbox);
        }
    }
    return false;
}
