#include "actors/runtime/send_queue.h"

#define RETRY_NS (10 * MILLISECOND_NS)

typedef struct backlog {
    address_t to;
    LIST(buffer_t) messages;
    size_t sent;
} backlog_t;

static backlog_t *find_backlog(const send_queue_t *queue, address_t to) {
    for (size_t i = 0; i < queue->backlogs.count; i++) {
        if (queue->backlogs.items[i].to == to) {
            return &queue->backlogs.items[i];
        }
    }
    return NULL;
}

void send_queue_post(send_queue_t *queue, const message_t *message) {
    message_encode(&queue->encoded, message);
    backlog_t *backlog = find_backlog(queue, message->to);
    if ((!backlog && queue->transmit(queue->context, message->to, buffer_slice(&queue->encoded))) ||
        message->type == MESSAGE_cutoff || message->type == MESSAGE_heartbeat) {
        buffer_clear(&queue->encoded);
        return;
    }
    if (!backlog) {
        list_push(&queue->backlogs, (backlog_t){.to = message->to});
        backlog = &queue->backlogs.items[queue->backlogs.count - 1];
    }
    list_push(&backlog->messages, queue->encoded);
    queue->encoded = (buffer_t){0};
}

static void free_backlog(backlog_t *backlog) {
    for (size_t i = 0; i < backlog->messages.count; i++) {
        buffer_free(&backlog->messages.items[i]);
    }
    free(backlog->messages.items);
}

/* Returns whether the whole backlog has been sent. */
static bool drain(const send_queue_t *queue, backlog_t *backlog) {
    for (; backlog->sent < backlog->messages.count; backlog->sent++) {
        buffer_t *encoded = &backlog->messages.items[backlog->sent];
        if (!queue->transmit(queue->context, backlog->to, buffer_slice(encoded))) {
            return false;
        }
        buffer_free(encoded);
    }
    return true;
}

int64_t send_queue_retry(send_queue_t *queue, int64_t now_ns) {
    if (queue->backlogs.count && now_ns >= queue->retry_ns) {
        size_t kept = 0;
        for (size_t i = 0; i < queue->backlogs.count; i++) {
            backlog_t *backlog = &queue->backlogs.items[i];
            if (drain(queue, backlog)) {
                free_backlog(backlog);
            } else {
                queue->backlogs.items[kept++] = *backlog;
            }
        }
        queue->backlogs.count = kept;
        queue->retry_ns = now_ns + RETRY_NS;
    }
    return queue->backlogs.count ? queue->retry_ns : NEVER_NS;
}

void send_queue_free(send_queue_t *queue) {
    for (size_t i = 0; i < queue->backlogs.count; i++) {
        free_backlog(&queue->backlogs.items[i]);
    }
    free(queue->backlogs.items);
    buffer_free(&queue->encoded);
}
