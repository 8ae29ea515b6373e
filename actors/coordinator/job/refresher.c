/* It looks only at a directory on this node, where a look is two system calls. Looks grow rarer as
 * the last version ages, and stop a second after the last version or query. Nothing depends on
 * them: each query still confirms its version. */
#include "actors/coordinator/job/refresher.h"

#define INTEREST_NS SECOND_NS

enum { LOOKS_PER_AGE = 16, WARMED_ANSWERS = 32 };

static uint64_t newest_version(const desk_t *desk) {
    return desk->newest ? catalog_manifest(desk->newest)->version : 0;
}

void lookout_note_query(desk_t *desk, int64_t now_ns) {
    desk->lookout.queried_ns = now_ns;
}

void lookout_adopt(desk_t *desk, const manifest_t *manifest, int64_t now_ns) {
    if (desk->newest && newest_version(desk) >= manifest->version) {
        return;
    }
    desk->lookout.is_alert = newest_version(desk) > 0;
    desk->lookout.adopted_ns = now_ns;
    catalog_release(&desk->lookout.outdated);
    desk->lookout.outdated = desk->newest;
    desk->newest = catalog_new(manifest);
}

bool lookout_receive(desk_t *desk, const message_t *message, int64_t now_ns) {
    lookout_t *lookout = &desk->lookout;
    if (!lookout->asked || message->id != lookout->asked || message->type != MESSAGE_published) {
        return false;
    }
    lookout->asked = 0;
    lookout->is_alert = false;
    if (!message->published.failure.code) {
        lookout_adopt(desk, &message->published.manifest, now_ns);
    }
    return true;
}

/* The coordinator asks itself, and drops the answers once it has remembered them. */
static void warm_up(desk_t *desk, outbox_t *outbox) {
    arena_t arena = {0};
    question_t questions[WARMED_ANSWERS];
    size_t count = catalog_most_served(desk->lookout.outdated, questions, WARMED_ANSWERS, &arena);
    for (size_t i = 0; i < count; i++) {
        outbox_send(
            outbox,
            &(message_t){.type = MESSAGE_suggest, .to = desk->address, .suggest = questions[i]});
    }
    arena_free(&arena);
    catalog_release(&desk->lookout.outdated);
}

int64_t lookout_advance(desk_t *desk, outbox_t *outbox) {
    if (desk->lookout.outdated) {
        warm_up(desk, outbox);
    }
    lookout_t *lookout = &desk->lookout;
    int64_t now_ns = outbox->now_ns;
    if (!desk->folder || !lookout->is_alert || lookout->asked ||
        now_ns - MINIMUM(lookout->queried_ns, lookout->adopted_ns) >= INTEREST_NS) {
        return NEVER_NS;
    }
    if (now_ns < lookout->due_ns) {
        return lookout->due_ns;
    }
    bool is_newest = false;
    failure_t failure; /* which the next query will meet, and report */
    lookout->is_alert =
        !manifest_is_newest(desk->folder, newest_version(desk), &is_newest, &failure);
    if (lookout->is_alert && !is_newest) {
        lookout->asked = ++desk->last_id;
        outbox_send(outbox, MESSAGE(want, address_sibling(desk->address, ACTOR_REPLICA),
                                    lookout->asked, .version = 0));
    }
    lookout->due_ns =
        now_ns + MAXIMUM((now_ns - lookout->adopted_ns) / LOOKS_PER_AGE, MILLISECOND_NS);
    return lookout->due_ns;
}
