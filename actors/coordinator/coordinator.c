/* The coordinator turns each request into a job, and hands every reply to the job whose id it has.
 * A reply to a job that has ended finds none, and is dropped. */
#include "actors/coordinator/lookout.h"
#include "actors/roles.h"
#include "core/base/limits.h"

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

static void admit(coordinator_t *coordinator, const verb_t *verb, const message_t *request,
                  outbox_t *outbox) {
    if (coordinator->jobs.count == LIMIT_JOBS) {
        message_t *refusal = MESSAGE(answer, request->from, request->id, .body = {0});
        failure_format(&refusal->answer.failure, STATUS_OVERLOADED,
                       "%d requests are in flight, which is the limit", LIMIT_JOBS);
        outbox_send(outbox, refusal);
        return;
    }
    /* A job that is alone starts at the same scanner as the last, whose caches are warm. */
    coordinator->turn = coordinator->jobs.count ? coordinator->turn + 1 : 0;
    list_push(&coordinator->jobs,
              job_new(&coordinator->desk, coordinator->turn, verb, request, outbox->now_ns));
}

static void remove_job(coordinator_t *coordinator, size_t index) {
    job_t **jobs = coordinator->jobs.items;
    job_destroy(&jobs[index]);
    memmove(jobs + index, jobs + index + 1, (--coordinator->jobs.count - index) * sizeof *jobs);
}

/* A client knows a job by the id of its own request. */
static bool is_for(const message_t *message, const job_t *job) {
    return message->type == MESSAGE_cancel
               ? message->from == job->request.from && message->id == job->request.id
               : message->id == job->id;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    coordinator_t *coordinator = (coordinator_t *)role;
    if (message->type == MESSAGE_outlook) {
        atlas_update(&coordinator->desk.atlas, &message->outlook);
        return;
    }
    if (lookout_receive(&coordinator->desk, message, outbox->now_ns)) {
        return;
    }
    const verb_t *verb = verb_of(message->type);
    if (verb) {
        admit(coordinator, verb, message, outbox);
        return;
    }
    for (size_t i = 0; i < coordinator->jobs.count; i++) {
        if (is_for(message, coordinator->jobs.items[i])) {
            if (job_receive(coordinator->jobs.items[i], message, outbox)) {
                remove_job(coordinator, i);
            }
            return;
        }
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    coordinator_t *coordinator = (coordinator_t *)role;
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
    int64_t look_ns = lookout_advance(&coordinator->desk, outbox);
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
    atlas_free(&coordinator->desk.atlas);
    free(coordinator->jobs.items);
    free(coordinator);
}

role_t *coordinator_new(const role_setup_t *setup) {
    coordinator_t *coordinator = zalloc(sizeof *coordinator);
    address_t address = address_of(setup->node, ACTOR_COORDINATOR, 0);
    coordinator->role = (role_t){address, receive, advance, destroy};
    bool has_folder = setup->store->folder && roster_find(setup->roster, setup->node)->has_store;
    coordinator->desk = (desk_t){.address = address,
                                 .fingerprint = setup->fingerprint,
                                 .folder = has_folder ? setup->store : NULL,
                                 .atlas = atlas_new(setup->roster),
                                 .last_id = setup->seed};
    return &coordinator->role;
}
