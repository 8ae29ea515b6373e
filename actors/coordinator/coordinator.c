/* The coordinator turns each request into a job, and hands every reply to the job whose id it has.
 * A reply to a job that has ended finds none, and is dropped.
 *
 * A node has two. The first takes every request, and hands the reads that are not small over to
 * the second, that of the heavy lane. The gateway sends large writes straight to the second, since
 * relaying one copies it; the gateway also bounds how many there are. */
#include "actors/coordinator/job/handover.h"
#include "actors/coordinator/job/refresher.h"
#include "actors/coordinator/pipelines/pipelines.h"
#include "actors/runtime/roles.h"

typedef struct {
    role_t role;
    desk_t desk;
    uint32_t turn;
    LIST(job_t *) jobs;
} coordinator_t;

static const verb_t *verb_of(message_type_t type) {
    switch (type) {
    case MESSAGE_search:
    case MESSAGE_list_tokens:
        return &search_verb;
    case MESSAGE_suggest:
        return &suggest_verb;
    case MESSAGE_get:
    case MESSAGE_get_tokens:
        return &get_verb;
    case MESSAGE_status:
        return &status_verb;
    case MESSAGE_overview:
        return &overview_verb;
    case MESSAGE_analyze:
        return &analyze_verb;
    case MESSAGE_nodes:
        return &nodes_verb;
    default:
        return message_worker(type) == ACTOR_COORDINATOR ? NULL : &relay_verb;
    }
}

/* A client with no token can cause these. */
static bool is_check(message_type_t type) {
    return type == MESSAGE_get_tokens || type == MESSAGE_nodes;
}

/* Token look-ups and readiness checks are counted apart, so that a busy node still answers them,
 * and a flood of them refuses no other request. */
static status_t check_count(const coordinator_t *coordinator, message_type_t type, failure_t *err) {
    if (coordinator->jobs.count < LIMIT_JOBS) {
        return STATUS_OK;
    }
    size_t count = 0;
    for (size_t i = 0; i < coordinator->jobs.count; i++) {
        count += is_check(coordinator->jobs.items[i]->request.type) == is_check(type);
    }
    size_t most = is_check(type) ? 2 * LIMIT_JOBS : LIMIT_JOBS;
    return count < most ? STATUS_OK
                        : failure_set(err, STATUS_OVERLOADED,
                                      "%zu requests are in flight, which is the limit", most);
}

/* An owner's first read is taken whatever the others have waiting. The gateway bounds those. */
static status_t check_room(const coordinator_t *coordinator, const message_t *request,
                           failure_t *err) {
    TRY(check_count(coordinator, request->type, err));
    if (desk_lane(&coordinator->desk) == LANE_LIGHT || verb_of(request->type) == &relay_verb) {
        return STATUS_OK;
    }
    size_t bytes = value_is_packed(&request->question.body) ? request->question.body.text.size : 0;
    bool is_first = true;
    for (size_t i = 0; i < coordinator->jobs.count; i++) {
        const job_t *job = coordinator->jobs.items[i];
        if (job->verb != &relay_verb) {
            bytes += job->lasting.used_bytes;
            is_first &= job->claim.owner != request->question.owner;
        }
    }
    if (bytes > LIMIT_WAITING_BYTES && !is_first) {
        return failure_set(err, STATUS_OVERLOADED,
                           "the large reads in flight would have %zu bytes of requests, and the "
                           "limit is %d",
                           bytes, LIMIT_WAITING_BYTES);
    }
    return STATUS_OK;
}

/* NULL if the request was refused. */
static job_t *admit(coordinator_t *coordinator, const verb_t *verb, const message_t *request,
                    size_class_t size, int64_t started_ns, outbox_t *outbox) {
    failure_t failure;
    if (check_room(coordinator, request, &failure)) {
        outbox_send(outbox, MESSAGE(answer, request->from, request->id, .failure = failure));
        return NULL;
    }
    /* A job that is alone starts at the same scanner as the last, whose caches are warm. */
    coordinator->turn = coordinator->jobs.count ? coordinator->turn + 1 : 0;
    job_t *job = job_new(&coordinator->desk, coordinator->turn, verb, request, size, started_ns);
    list_push(&coordinator->jobs, job);
    return job;
}

static void remove_job(coordinator_t *coordinator, size_t index) {
    job_t **jobs = coordinator->jobs.items;
    job_destroy(&jobs[index]);
    memmove(jobs + index, jobs + index + 1, (--coordinator->jobs.count - index) * sizeof *jobs);
}

static void take_request(coordinator_t *coordinator, const verb_t *verb, const message_t *request,
                         outbox_t *outbox) {
    const desk_t *desk = &coordinator->desk;
    bool is_read = verb != &relay_verb;
    if (is_read && value_is_packed(&request->question.body)) {
        needs_t needs = {.request_bytes = request->question.body.text.size};
        handover_send(desk, request, size_class_for(SIZE_MEDIUM, needs), outbox->now_ns, outbox);
        return;
    }
    const job_t *job = admit(coordinator, verb, request, SIZE_SMALL, outbox->now_ns, outbox);
    if (job && is_read && job->lasting.used_bytes > SMALL_TREE_BYTES) {
        handover_send(desk, request, SIZE_MEDIUM, outbox->now_ns, outbox);
        remove_job(coordinator, coordinator->jobs.count - 1);
    }
}

static void take_handover(coordinator_t *coordinator, const message_t *message, outbox_t *outbox) {
    message_t request = handover_request(message);
    admit(coordinator, verb_of(request.type), &request, (size_class_t)message->handover.size,
          message->handover.started_ns, outbox);
}

/* A client knows a job by the id of its own request. */
static bool is_for(const message_t *message, const job_t *job) {
    return message->type == MESSAGE_cancel
               ? message->from == job->request.from && message->id == job->request.id
               : message->id == job->id;
}

/* False if no job has the message's id. */
static bool tell_job(coordinator_t *coordinator, const message_t *message, outbox_t *outbox) {
    for (size_t i = 0; i < coordinator->jobs.count; i++) {
        if (is_for(message, coordinator->jobs.items[i])) {
            if (job_receive(coordinator->jobs.items[i], message, outbox)) {
                remove_job(coordinator, i);
            }
            return true;
        }
    }
    return false;
}

static void receive_light(role_t *role, const message_t *message, outbox_t *outbox) {
    coordinator_t *coordinator = (coordinator_t *)role;
    desk_t *desk = &coordinator->desk;
    if (message->type == MESSAGE_outlook) {
        atlas_update(&desk->atlas, &message->outlook);
        message_t copy = *message;
        copy.to = desk_heavy_lane(desk);
        outbox_send(outbox, &copy);
        return;
    }
    if (lookout_receive(desk, message, outbox->now_ns)) {
        return;
    }
    const verb_t *verb = verb_of(message->type);
    if (verb) {
        take_request(coordinator, verb, message, outbox);
    } else if (!tell_job(coordinator, message, outbox) && message->type == MESSAGE_cancel) {
        outbox_send(outbox, MESSAGE(withdraw, desk_heavy_lane(desk), message->id,
                                    .client = message->from, .reason = message->cancel.reason));
    }
}

static void receive_heavy(role_t *role, const message_t *message, outbox_t *outbox) {
    coordinator_t *coordinator = (coordinator_t *)role;
    if (message->type == MESSAGE_outlook) {
        atlas_update(&coordinator->desk.atlas, &message->outlook);
    } else if (message->type == MESSAGE_handover) {
        take_handover(coordinator, message, outbox);
    } else if (verb_of(message->type) == &relay_verb) {
        admit(coordinator, &relay_verb, message, SIZE_SMALL, outbox->now_ns, outbox);
    } else if (message->type == MESSAGE_withdraw) {
        message_t *cancel = MESSAGE(cancel, message->to, message->id, message->withdraw.reason);
        cancel->from = message->withdraw.client;
        tell_job(coordinator, cancel, outbox);
    } else if (!lookout_receive(&coordinator->desk, message, outbox->now_ns)) {
        tell_job(coordinator, message, outbox);
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    coordinator_t *coordinator = (coordinator_t *)role;
    desk_t *desk = &coordinator->desk;
    int64_t wake_ns = NEVER_NS;
    for (size_t i = 0; i < coordinator->jobs.count;) {
        job_t *job = coordinator->jobs.items[i];
        if (job_advance(job, outbox)) {
            remove_job(coordinator, i);
        } else {
            wake_ns = MINIMUM(wake_ns, job_wake_ns(job, outbox->now_ns));
            i++;
        }
    }
    int64_t look_ns = lookout_advance(desk, outbox);
    while (pool_grant_next(&desk->budget) || pool_grant_next(&desk->fetch_budget)) {
        wake_ns = outbox->now_ns;
    }
    return MINIMUM(wake_ns, look_ns);
}

static void destroy(role_t *role) {
    coordinator_t *coordinator = (coordinator_t *)role;
    while (coordinator->jobs.count) {
        remove_job(coordinator, coordinator->jobs.count - 1);
    }
    catalog_release(&coordinator->desk.newest);
    catalog_release(&coordinator->desk.lookout.outdated);
    analyzer_destroy(&coordinator->desk.analyzer);
    pool_free(&coordinator->desk.budget);
    pool_free(&coordinator->desk.fetch_budget);
    atlas_free(&coordinator->desk.atlas);
    free(coordinator->jobs.items);
    free(coordinator);
}

role_t *coordinator_new(const role_setup_t *setup, read_lane_t lane) {
    coordinator_t *coordinator = zalloc(sizeof *coordinator);
    address_t address = address_of(setup->node, ACTOR_COORDINATOR, lane);
    bool is_light = lane == LANE_LIGHT;
    coordinator->role =
        (role_t){address, is_light ? receive_light : receive_heavy, advance, destroy};
    bool has_folder = setup->store->folder && roster_find(setup->roster, setup->node)->has_store;
    coordinator->desk =
        (desk_t){.address = address,
                 .fingerprint = setup->fingerprint,
                 .is_server = setup->is_server,
                 .folder = has_folder ? setup->store : NULL,
                 .atlas = atlas_new(setup->roster),
                 .last_id = lane_first_id(lane, setup->seed),
                 .budget.capacity_bytes = is_light ? LIGHT_BUDGET_BYTES : HEAVY_BUDGET_BYTES,
                 .fetch_budget.capacity_bytes = FETCH_BUDGET_BYTES};
    return &coordinator->role;
}
