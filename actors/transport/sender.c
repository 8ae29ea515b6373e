/* ZeroMQ's own heartbeats lose data and can abort, so the sender pings. Pings detect a frozen node,
 * and a connection that has died without either end being told. */
#include "actors/transport/sender.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/base/system.h"

#define PING_INTERVAL_NS (250 * MILLISECOND_NS)
#define REPLY_TIMEOUT_NS (3 * SECOND_NS)

/* So that a fast connection does not keep the link from its other work. */
enum { FRAMES_PER_TURN = 64 };

typedef struct queued_message {
    zmq_msg_t message;
    struct queued_message *next;
} queued_message_t;

static void drop_first(sender_t *sender, substream_t *substream) {
    queued_message_t *queued = substream->first;
    substream->first = queued->next;
    substream->sent_bytes = 0;
    sender->queued_bytes -= zmq_msg_size(&queued->message);
    zmq_msg_close(&queued->message);
    free(queued);
}

void sender_close(sender_t *sender) {
    dial_close(&sender->dial);
    for (size_t i = 0; i < SUBSTREAMS; i++) {
        while (sender->substreams[i].first) {
            drop_first(sender, &sender->substreams[i]);
        }
    }
    *sender = (sender_t){0};
}

status_t sender_queue(sender_t *sender, uint16_t number, zmq_msg_t *message, failure_t *err) {
    size_t size = zmq_msg_size(message);
    if (size > LIMIT_MESSAGE_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "a message between nodes may have %d bytes, and one has %zu",
                           LIMIT_MESSAGE_BYTES, size);
    }
    if (sender->queued_bytes + size > LIMIT_BACKLOG_BYTES) {
        return failure_set(err, STATUS_OVERLOADED, "more than %d bytes of messages wait for it",
                           LIMIT_BACKLOG_BYTES);
    }
    queued_message_t *queued = zalloc(sizeof *queued);
    zmq_msg_init(&queued->message);
    zmq_msg_move(&queued->message, message);
    substream_t *substream = &sender->substreams[number];
    *(substream->first ? &substream->last->next : &substream->first) = queued;
    substream->last = queued;
    sender->queued_bytes += size;
    return STATUS_OK;
}

static bool send_next(sender_t *sender, frame_header_t header, slice_t payload) {
    header.number = sender->sent;
    bool sent = frame_send(sender->dial.socket, NULL, header, payload);
    sender->sent += sent;
    return sent;
}

void sender_flush(sender_t *sender) {
    for (size_t i = 0; i < FRAMES_PER_TURN && sender->queued_bytes; i++) {
        while (!sender->substreams[sender->turn].first) {
            sender->turn = (sender->turn + 1) % SUBSTREAMS;
        }
        substream_t *substream = &sender->substreams[sender->turn];
        slice_t whole = frame_bytes(&substream->first->message);
        slice_t fragment = slice_from(whole, substream->sent_bytes);
        fragment.size = MINIMUM(fragment.size, FRAGMENT_BYTES);
        frame_header_t header = {.kind = FRAME_FRAGMENT,
                                 .substream = (uint16_t)sender->turn,
                                 .message_bytes = (uint32_t)whole.size};
        if (!send_next(sender, header, fragment)) {
            return;
        }
        substream->sent_bytes += fragment.size;
        if (substream->sent_bytes == whole.size) {
            drop_first(sender, substream);
        }
        sender->turn = (sender->turn + 1) % SUBSTREAMS;
    }
}

static status_t receive_reply(sender_t *sender, slice_t frame, const hello_t *hello,
                              failure_t *notice, failure_t *err) {
    frame_header_t header;
    slice_t payload;
    TRY(frame_parse(frame, &header, &payload, err));
    if (header.kind == FRAME_WELCOME) {
        TRY(hello_check(hello, payload, err));
        sender->is_welcomed = true;
    } else if (header.kind == FRAME_NOTICE) {
        frame_parse_failure(payload, notice);
        failure_prefix(notice, "its connection to this node failed");
    } else if (header.kind == FRAME_REFUSAL) {
        frame_parse_failure(payload, err);
        return failure_wrap(err, "it turned this node away");
    }
    return STATUS_OK;
}

static status_t receive_replies(sender_t *sender, const hello_t *hello, int64_t now_ns,
                                failure_t *notice, failure_t *err) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    status_t status = STATUS_OK;
    for (size_t i = 0;
         !status && i < FRAMES_PER_TURN && wire_receive(sender->dial.socket, NULL, &frame); i++) {
        sender->heard_ns = now_ns;
        status = receive_reply(sender, frame_bytes(&frame), hello, notice, err);
    }
    zmq_msg_close(&frame);
    return status;
}

status_t sender_advance(sender_t *sender, const hello_t *hello, int64_t now_ns, failure_t *notice,
                        failure_t *err) {
    TRY(dial_advance(&sender->dial, err));
    if (!sender->dial.socket) {
        return STATUS_OK;
    }
    if (sender->sent == 0) {
        sender->heard_ns = sender->pinged_ns = now_ns;
        send_next(sender, (frame_header_t){.kind = FRAME_HELLO}, hello_bytes(hello));
    }
    TRY(receive_replies(sender, hello, now_ns, notice, err));
    if (now_ns - sender->heard_ns > REPLY_TIMEOUT_NS) {
        return failure_set(err, STATUS_UNAVAILABLE, "%s did not answer in %" PRId64 " ms",
                           sender->dial.address, REPLY_TIMEOUT_NS / MILLISECOND_NS);
    }
    if (sender->is_welcomed && now_ns - sender->pinged_ns >= PING_INTERVAL_NS) {
        sender->pinged_ns = now_ns;
        send_next(sender, (frame_header_t){.kind = FRAME_PING}, (slice_t){0});
    }
    return STATUS_OK;
}
