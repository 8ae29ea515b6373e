#include "actors/ingestor/maintenance_queue.h"

#include "core/base/limits.h"

static void append(upkeep_queue_t *queue, chore_t *chore) {
    chore_t **end = &queue->first;
    while (*end) {
        end = &(*end)->next;
    }
    chore->next = NULL;
    *end = chore;
}

static void remove_chore(chore_t **link) {
    chore_t *chore = *link;
    *link = chore->next;
    free(chore->requesters.items);
    arena_free(&chore->arena);
    free(chore);
}

void upkeep_queue_free(upkeep_queue_t *queue) {
    while (queue->first) {
        remove_chore(&queue->first);
    }
}

static chore_t *new_chore(const message_t *request) {
    chore_t *chore = zalloc(sizeof *chore);
    const value_t *given = &request->question.body;
    chore->type = request->type;
    chore->collection = arena_copy(&chore->arena, request->question.collection);
    chore->token = arena_copy(&chore->arena, value_get_text(given, "token"));
    value_t body = chore->token.size ? value_object() : *given;
    for (size_t i = 0; chore->token.size && i < given->count; i++) {
        if (!slice_is(given->members[i].key, "token")) {
            value_add_member(&body, given->members[i].key, given->members[i].value, &chore->arena);
        }
    }
    buffer_t packed = {0};
    pack_append(&packed, &body);
    chore->body = arena_copy(&chore->arena, buffer_slice(&packed));
    buffer_free(&packed);
    return chore;
}

static chore_t *find_equal(const upkeep_queue_t *queue, const chore_t *wanted) {
    chore_t *chore = queue->first;
    while (chore &&
           (chore->started || chore->type != wanted->type ||
            !slice_equal(chore->collection, wanted->collection) ||
            !slice_equal(chore->token, wanted->token) || !slice_equal(chore->body, wanted->body))) {
        chore = chore->next;
    }
    return chore;
}

static status_t check_room(const upkeep_queue_t *queue, const chore_t *added, failure_t *err) {
    size_t count = 0;
    size_t own = 0;
    size_t bytes = added->body.size;
    for (const chore_t *chore = queue->first; chore; chore = chore->next) {
        count += chore->type != MESSAGE_tend;
        own += added->token.size && slice_equal(chore->token, added->token);
        bytes += chore->body.size;
    }
    if (own >= LIMIT_TOKEN_UPKEEP_REQUESTS) {
        return failure_set(err, STATUS_OVERLOADED,
                           "this token has %d different requests for upkeep under way, which is "
                           "the limit",
                           LIMIT_TOKEN_UPKEEP_REQUESTS);
    }
    if (count >= LIMIT_UPKEEP_REQUESTS || (count && bytes > LIMIT_UPKEEP_BYTES)) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%zu different requests for upkeep are under way, of %zu bytes with "
                           "this one; the limits are %d and %d",
                           count, bytes, LIMIT_UPKEEP_REQUESTS, LIMIT_UPKEEP_BYTES);
    }
    return STATUS_OK;
}

status_t upkeep_queue_add(upkeep_queue_t *queue, const message_t *request, failure_t *err) {
    chore_t *added = new_chore(request);
    chore_t *chore = find_equal(queue, added);
    status_t status = STATUS_OK;
    if (request->type != MESSAGE_tend && !chore) {
        status = check_room(queue, added, err);
    } else if (request->type != MESSAGE_tend && chore->requesters.count >= LIMIT_SHARING_REQUESTS) {
        status = failure_set(err, STATUS_OVERLOADED,
                             "%d equal requests wait for one run, which is the limit",
                             LIMIT_SHARING_REQUESTS);
    }
    if (status || chore) {
        remove_chore(&added);
    } else {
        append(queue, chore = added);
    }
    TRY(status);
    list_push(&chore->requesters, (requester_t){request->from, request->id});
    return STATUS_OK;
}

void upkeep_queue_add_tend(upkeep_queue_t *queue) {
    for (const chore_t *chore = queue->first; chore; chore = chore->next) {
        if (chore->type == MESSAGE_tend) {
            return;
        }
    }
    append(queue, new_chore(&(message_t){.type = MESSAGE_tend}));
}

void upkeep_queue_cancel(upkeep_queue_t *queue, const message_t *cancel) {
    for (chore_t **link = &queue->first; *link; link = &(*link)->next) {
        chore_t *chore = *link;
        for (size_t i = 0; i < chore->requesters.count; i++) {
            requester_t *requester = &chore->requesters.items[i];
            if (requester->address != cancel->from || requester->id != cancel->id) {
                continue;
            }
            *requester = chore->requesters.items[--chore->requesters.count];
            if (!chore->requesters.count && !chore->started) {
                remove_chore(link);
            }
            return;
        }
    }
}

void upkeep_queue_finish(upkeep_queue_t *queue, const answer_t *answer, outbox_t *outbox) {
    const chore_t *chore = queue->first;
    for (size_t i = 0; i < chore->requesters.count; i++) {
        requester_t requester = chore->requesters.items[i];
        outbox_send(outbox, MESSAGE(answer, requester.address, requester.id, answer->failure,
                                    answer->body));
    }
    remove_chore(&queue->first);
}

void upkeep_queue_rotate(upkeep_queue_t *queue) {
    chore_t *chore = queue->first;
    queue->first = chore->next;
    append(queue, chore);
}
