/* ZeroMQ's own heartbeats lose data and can abort, so the outlet pings. That finds a frozen node,
 * and a connection that has died with neither end being told. */
#include "actors/transport/sender.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/base/system.h"

#define PING_INTERVAL_NS (250 * MILLISECOND_NS)
#define PATIENCE_NS (3 * SECOND_NS)

/* So that a fast connection does not keep the link from its other work. */
enum { FRAMES_PER_TURN = 64 };

typedef struct parcel {
    zmq_msg_t message;
    struct parcel *next;
} parcel_t;

static void drop_first(outlet_t *outlet, track_t *track) {
    parcel_t *parcel = track->first;
    track->first = parcel->next;
    track->sent_bytes = 0;
    outlet->queued_bytes -= zmq_msg_size(&parcel->message);
    zmq_msg_close(&parcel->message);
    free(parcel);
}

void outlet_close(outlet_t *outlet) {
    dial_close(&outlet->dial);
    for (track_t *track = outlet->tracks; track < outlet->tracks + TRACKS; track++) {
        while (track->first) {
            drop_first(outlet, track);
        }
    }
    *outlet = (outlet_t){0};
}

status_t outlet_queue(outlet_t *outlet, uint16_t number, zmq_msg_t *message, failure_t *err) {
    size_t size = zmq_msg_size(message);
    if (size > LIMIT_MESSAGE_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "a message between nodes may have %d bytes, and one has %zu",
                           LIMIT_MESSAGE_BYTES, size);
    }
    if (outlet->queued_bytes + size > LIMIT_BACKLOG_BYTES) {
        return failure_set(err, STATUS_OVERLOADED, "more than %d bytes of messages wait for it",
                           LIMIT_BACKLOG_BYTES);
    }
    parcel_t *parcel = zalloc(sizeof *parcel);
    zmq_msg_init(&parcel->message);
    zmq_msg_move(&parcel->message, message);
    track_t *track = &outlet->tracks[number];
    *(track->first ? &track->last->next : &track->first) = parcel;
    track->last = parcel;
    outlet->queued_bytes += size;
    return STATUS_OK;
}

static bool send_next(outlet_t *outlet, frame_header_t header, slice_t payload) {
    header.number = outlet->sent;
    bool sent = frame_send(outlet->dial.socket, NULL, header, payload);
    outlet->sent += sent;
    return sent;
}

void outlet_flush(outlet_t *outlet) {
    for (size_t i = 0; i < FRAMES_PER_TURN && outlet->queued_bytes; i++) {
        while (!outlet->tracks[outlet->turn].first) {
            outlet->turn = (outlet->turn + 1) % TRACKS;
        }
        track_t *track = &outlet->tracks[outlet->turn];
        slice_t whole = wire_bytes(&track->first->message);
        slice_t fragment = slice_from(whole, track->sent_bytes);
        fragment.size = MINIMUM(fragment.size, FRAGMENT_BYTES);
        frame_header_t header = {.kind = FRAME_FRAGMENT,
                                 .track = (uint16_t)outlet->turn,
                                 .message_bytes = (uint32_t)whole.size};
        if (!send_next(outlet, header, fragment)) {
            return;
        }
        track->sent_bytes += fragment.size;
        if (track->sent_bytes == whole.size) {
            drop_first(outlet, track);
        }
        outlet->turn = (outlet->turn + 1) % TRACKS;
    }
}

static status_t hear(outlet_t *outlet, slice_t frame, const hello_t *hello, failure_t *notice,
                     failure_t *err) {
    frame_header_t header;
    slice_t payload;
    TRY(frame_parse(frame, &header, &payload, err));
    if (header.kind == FRAME_WELCOME) {
        TRY(hello_check(hello, payload, err));
        outlet->is_welcome = true;
    } else if (header.kind == FRAME_NOTICE) {
        frame_parse_failure(payload, notice);
        failure_prefix(notice, "its connection to this node failed");
    } else if (header.kind == FRAME_REFUSAL) {
        frame_parse_failure(payload, err);
        return failure_wrap(err, "it turned this node away");
    }
    return STATUS_OK;
}

static status_t hear_all(outlet_t *outlet, const hello_t *hello, int64_t now_ns, failure_t *notice,
                         failure_t *err) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    status_t status = STATUS_OK;
    for (size_t i = 0;
         !status && i < FRAMES_PER_TURN && wire_receive(outlet->dial.socket, NULL, &frame); i++) {
        outlet->heard_ns = now_ns;
        status = hear(outlet, wire_bytes(&frame), hello, notice, err);
    }
    zmq_msg_close(&frame);
    return status;
}

status_t outlet_tend(outlet_t *outlet, const hello_t *hello, int64_t now_ns, failure_t *notice,
                     failure_t *err) {
    TRY(dial_advance(&outlet->dial, err));
    if (!outlet->dial.socket) {
        return STATUS_OK;
    }
    if (outlet->sent == 0) {
        outlet->heard_ns = outlet->pinged_ns = now_ns;
        send_next(outlet, (frame_header_t){.kind = FRAME_HELLO}, hello_bytes(hello));
    }
    TRY(hear_all(outlet, hello, now_ns, notice, err));
    if (now_ns - outlet->heard_ns > PATIENCE_NS) {
        return failure_set(err, STATUS_UNAVAILABLE, "%s did not answer in %" PRId64 " ms",
                           outlet->dial.place, PATIENCE_NS / MILLISECOND_NS);
    }
    if (outlet->is_welcome && now_ns - outlet->pinged_ns >= PING_INTERVAL_NS) {
        outlet->pinged_ns = now_ns;
        send_next(outlet, (frame_header_t){.kind = FRAME_PING}, (slice_t){0});
    }
    return STATUS_OK;
}
