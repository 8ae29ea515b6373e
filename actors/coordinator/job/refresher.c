/* Only a directory on this node is polled, since that takes just two system calls. Polls grow rarer
 * as the last version ages, and stop a second after the last version or query. Correctness does not
 * depend on them: each query still confirms its version. */
#include "actors/coordinator/job/refresher.h"

#include "core/index/manifest/versions.h"

#define IDLE_NS SECOND_NS

enum { POLLS_PER_AGE = 16, WARMED_ANSWERS = 32 };

static uint64_t newest_version(const job_context_t *context) {
    return context->newest ? version_cache_manifest(context->newest)->version : 0;
}

version_cache_t *refresher_take(job_context_t *context, uint64_t version, int64_t now_ns) {
    if (context->newest && newest_version(context) == version) {
        return version_cache_retain(context->newest);
    }
    arena_t arena = {0};
    manifest_t manifest;
    version_cache_t *cache =
        snapshot_cache_get_manifest(context->snapshots, version, now_ns, &manifest, &arena)
            ? version_cache_new(&manifest)
            : NULL;
    arena_free(&arena);
    if (cache && (!context->newest || newest_version(context) < version)) {
        context->refresher.is_polling = newest_version(context) > 0;
        context->refresher.adopted_ns = now_ns;
        version_cache_release(&context->refresher.outdated);
        context->refresher.outdated = context->newest;
        context->newest = version_cache_retain(cache);
    }
    return cache;
}

bool refresher_receive(job_context_t *context, const message_t *message, int64_t now_ns) {
    refresher_t *refresher = &context->refresher;
    if (!refresher->request_id || message->id != refresher->request_id ||
        message->type != MESSAGE_published) {
        return false;
    }
    refresher->request_id = 0;
    refresher->is_polling = false;
    if (!message->published.failure.code) {
        version_cache_t *cache = refresher_take(context, message->published.version, now_ns);
        version_cache_release(&cache);
    }
    return true;
}

/* The coordinator sends the requests to itself. Their jobs fill the cache. */
static void warm_up(job_context_t *context, outbox_t *outbox) {
    arena_t arena = {0};
    question_t questions[WARMED_ANSWERS];
    size_t count =
        version_cache_most_served(context->refresher.outdated, questions, WARMED_ANSWERS, &arena);
    for (size_t i = 0; i < count; i++) {
        outbox_send(
            outbox,
            &(message_t){.type = MESSAGE_suggest, .to = context->address, .suggest = questions[i]});
    }
    arena_free(&arena);
    version_cache_release(&context->refresher.outdated);
}

int64_t refresher_advance(job_context_t *context, outbox_t *outbox) {
    if (context->refresher.outdated) {
        warm_up(context, outbox);
    }
    refresher_t *refresher = &context->refresher;
    int64_t now_ns = outbox->now_ns;
    if (!context->folder || !refresher->is_polling || refresher->request_id ||
        now_ns - MINIMUM(refresher->queried_ns, refresher->adopted_ns) >= IDLE_NS) {
        return NEVER_NS;
    }
    if (now_ns < refresher->due_ns) {
        return refresher->due_ns;
    }
    bool is_newest = false;
    failure_t failure; /* which the next query will meet, and report */
    refresher->is_polling =
        !manifest_is_newest(context->folder, newest_version(context), &is_newest, &failure);
    if (refresher->is_polling && !is_newest) {
        refresher->request_id = ++context->last_id;
        outbox_send(outbox,
                    MESSAGE(version_request, address_sibling(context->address, ACTOR_REPLICA),
                            refresher->request_id, .version = 0));
    }
    refresher->due_ns =
        now_ns + MAXIMUM((now_ns - refresher->adopted_ns) / POLLS_PER_AGE, MILLISECOND_NS);
    return refresher->due_ns;
}
