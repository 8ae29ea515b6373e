#include "actors/ingestor/maintenance_queue.h"

#include "core/base/limits.h"

static void append(maintenance_queue_t *queue, maintenance_task_t *task) {
    maintenance_task_t **end = &queue->first;
    while (*end) {
        end = &(*end)->next;
    }
    task->next = NULL;
    *end = task;
}

static void remove_task(maintenance_task_t **link) {
    maintenance_task_t *task = *link;
    *link = task->next;
    free(task->requesters.items);
    arena_free(&task->arena);
    free(task);
}

void maintenance_queue_free(maintenance_queue_t *queue) {
    while (queue->first) {
        remove_task(&queue->first);
    }
}

static maintenance_task_t *new_task(const message_t *request) {
    maintenance_task_t *task = zalloc(sizeof *task);
    const value_t *given = &request->question.body;
    task->type = request->type;
    task->collection = arena_copy(&task->arena, request->question.collection);
    task->token = arena_copy(&task->arena, value_get_text(given, "token"));
    value_t body = task->token.size ? value_object() : *given;
    for (size_t i = 0; task->token.size && i < given->count; i++) {
        if (!slice_is(given->members[i].key, "token")) {
            value_add_member(&body, given->members[i].key, given->members[i].value, &task->arena);
        }
    }
    buffer_t packed = {0};
    pack_append(&packed, &body);
    task->body = arena_copy(&task->arena, buffer_slice(&packed));
    buffer_free(&packed);
    return task;
}

static maintenance_task_t *find_equal(const maintenance_queue_t *queue,
                                      const maintenance_task_t *wanted) {
    maintenance_task_t *task = queue->first;
    while (task &&
           (task->started || task->type != wanted->type ||
            !slice_equal(task->collection, wanted->collection) ||
            !slice_equal(task->token, wanted->token) || !slice_equal(task->body, wanted->body))) {
        task = task->next;
    }
    return task;
}

static status_t check_capacity(const maintenance_queue_t *queue, const maintenance_task_t *added,
                               failure_t *err) {
    size_t count = 0;
    size_t own = 0;
    size_t bytes = added->body.size;
    for (const maintenance_task_t *task = queue->first; task; task = task->next) {
        count += task->type != MESSAGE_merge_due;
        own += added->token.size && slice_equal(task->token, added->token);
        bytes += task->body.size;
    }
    if (own >= LIMIT_TOKEN_MAINTENANCE_REQUESTS) {
        return failure_set(err, STATUS_OVERLOADED,
                           "this token has %d different requests for upkeep under way, which is "
                           "the limit",
                           LIMIT_TOKEN_MAINTENANCE_REQUESTS);
    }
    if (count >= LIMIT_MAINTENANCE_REQUESTS || (count && bytes > LIMIT_MAINTENANCE_BYTES)) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%zu different requests for upkeep are under way, of %zu bytes with "
                           "this one; the limits are %d and %d",
                           count, bytes, LIMIT_MAINTENANCE_REQUESTS, LIMIT_MAINTENANCE_BYTES);
    }
    return STATUS_OK;
}

status_t maintenance_queue_add(maintenance_queue_t *queue, const message_t *request,
                               failure_t *err) {
    maintenance_task_t *added = new_task(request);
    maintenance_task_t *task = find_equal(queue, added);
    status_t status = STATUS_OK;
    if (request->type != MESSAGE_merge_due && !task) {
        status = check_capacity(queue, added, err);
    } else if (request->type != MESSAGE_merge_due &&
               task->requesters.count >= LIMIT_SHARING_REQUESTS) {
        status = failure_set(err, STATUS_OVERLOADED,
                             "%d equal requests wait for one run, which is the limit",
                             LIMIT_SHARING_REQUESTS);
    }
    if (status || task) {
        remove_task(&added);
    } else {
        append(queue, task = added);
    }
    TRY(status);
    requesters_add(&task->requesters, request);
    return STATUS_OK;
}

void maintenance_queue_add_merge_due(maintenance_queue_t *queue) {
    for (const maintenance_task_t *task = queue->first; task; task = task->next) {
        if (task->type == MESSAGE_merge_due) {
            return;
        }
    }
    append(queue, new_task(&(message_t){.type = MESSAGE_merge_due}));
}

void maintenance_queue_cancel(maintenance_queue_t *queue, const message_t *cancel) {
    for (maintenance_task_t **link = &queue->first; *link; link = &(*link)->next) {
        maintenance_task_t *task = *link;
        if (requesters_remove(&task->requesters, cancel)) {
            if (!task->requesters.count && !task->started) {
                remove_task(link);
            }
            return;
        }
    }
}

void maintenance_queue_finish(maintenance_queue_t *queue, const answer_t *answer,
                              outbox_t *outbox) {
    requesters_answer(&queue->first->requesters, answer, outbox);
    remove_task(&queue->first);
}

void maintenance_queue_rotate(maintenance_queue_t *queue) {
    maintenance_task_t *task = queue->first;
    queue->first = task->next;
    append(queue, task);
}
