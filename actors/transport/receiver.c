#include "actors/transport/receiver.h"

#include <inttypes.h>

#include "core/base/limits.h"

void receiver_close(receiver_t *receiver) {
    for (size_t i = 0; i < SUBSTREAMS; i++) {
        if (receiver->assemblies[i].filled_bytes) {
            zmq_msg_close(&receiver->assemblies[i].message);
        }
    }
    *receiver = (receiver_t){0};
}

static status_t reserve(receiver_t *receiver, assembly_t *assembly, size_t size, failure_t *err) {
    if (size > LIMIT_MESSAGE_BYTES || receiver->reserved_bytes + size > LIMIT_BACKLOG_BYTES ||
        zmq_msg_init_size(&assembly->message, size)) {
        return failure_set(err, STATUS_LIMIT, "there is no room for a message of %zu bytes", size);
    }
    receiver->reserved_bytes += size;
    return STATUS_OK;
}

static bool fits(const receiver_t *receiver, const frame_header_t *header, size_t size) {
    if (header->kind != FRAME_FRAGMENT || header->substream >= SUBSTREAMS || size == 0) {
        return false;
    }
    const assembly_t *assembly = &receiver->assemblies[header->substream];
    return assembly->filled_bytes + size <= header->message_bytes &&
           (!assembly->filled_bytes || zmq_msg_size(&assembly->message) == header->message_bytes);
}

status_t receiver_take(receiver_t *receiver, const frame_header_t *header, slice_t payload,
                       zmq_msg_t *message, failure_t *err) {
    if (header->number != receiver->received) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "frame %" PRIu64 " came where frame %" PRIu64 " was due", header->number,
                           receiver->received);
    }
    receiver->received++;
    if (header->kind == FRAME_PING) {
        return STATUS_OK;
    }
    if (!fits(receiver, header, payload.size)) {
        return failure_set(err, STATUS_CORRUPT, "frame %" PRIu64 " is no part of a message",
                           header->number);
    }
    assembly_t *assembly = &receiver->assemblies[header->substream];
    TRY(assembly->filled_bytes ? STATUS_OK
                               : reserve(receiver, assembly, header->message_bytes, err));
    memcpy((char *)zmq_msg_data(&assembly->message) + assembly->filled_bytes, payload.data,
           payload.size);
    assembly->filled_bytes += payload.size;
    if (assembly->filled_bytes == header->message_bytes) {
        zmq_msg_move(message, &assembly->message);
        receiver->reserved_bytes -= header->message_bytes;
        assembly->filled_bytes = 0;
    }
    return STATUS_OK;
}
