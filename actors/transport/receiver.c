#include "actors/transport/receiver.h"

#include <inttypes.h>

#include "core/base/limits.h"

void inlet_close(inlet_t *inlet) {
    for (size_t i = 0; i < TRACKS; i++) {
        if (inlet->assemblies[i].filled_bytes) {
            zmq_msg_close(&inlet->assemblies[i].message);
        }
    }
    *inlet = (inlet_t){0};
}

static status_t reserve(inlet_t *inlet, assembly_t *assembly, size_t size, failure_t *err) {
    if (size > LIMIT_MESSAGE_BYTES || inlet->reserved_bytes + size > LIMIT_BACKLOG_BYTES ||
        zmq_msg_init_size(&assembly->message, size)) {
        return failure_set(err, STATUS_LIMIT, "there is no room for a message of %zu bytes", size);
    }
    inlet->reserved_bytes += size;
    return STATUS_OK;
}

static bool fits(const inlet_t *inlet, const frame_header_t *header, size_t size) {
    if (header->kind != FRAME_FRAGMENT || header->track >= TRACKS || size == 0) {
        return false;
    }
    const assembly_t *assembly = &inlet->assemblies[header->track];
    return assembly->filled_bytes + size <= header->message_bytes &&
           (!assembly->filled_bytes || zmq_msg_size(&assembly->message) == header->message_bytes);
}

status_t inlet_take(inlet_t *inlet, const frame_header_t *header, slice_t payload,
                    zmq_msg_t *message, failure_t *err) {
    if (header->number != inlet->received) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "frame %" PRIu64 " came where frame %" PRIu64 " was due", header->number,
                           inlet->received);
    }
    inlet->received++;
    if (header->kind == FRAME_PING) {
        return STATUS_OK;
    }
    if (!fits(inlet, header, payload.size)) {
        return failure_set(err, STATUS_CORRUPT, "frame %" PRIu64 " is no part of a message",
                           header->number);
    }
    assembly_t *assembly = &inlet->assemblies[header->track];
    TRY(assembly->filled_bytes ? STATUS_OK : reserve(inlet, assembly, header->message_bytes, err));
    memcpy((char *)zmq_msg_data(&assembly->message) + assembly->filled_bytes, payload.data,
           payload.size);
    assembly->filled_bytes += payload.size;
    if (assembly->filled_bytes == header->message_bytes) {
        zmq_msg_move(message, &assembly->message);
        inlet->reserved_bytes -= header->message_bytes;
        assembly->filled_bytes = 0;
    }
    return STATUS_OK;
}
