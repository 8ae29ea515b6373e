#include "actors/transport/frame.h"

#include <inttypes.h>

#include "core/base/record.h"

bool frame_send(void *socket, const routing_id_t *route, frame_header_t header, slice_t payload) {
    buffer_t frame = {0};
    buffer_reserve(&frame, sizeof header + payload.size);
    buffer_append(&frame, &header, sizeof header);
    buffer_append_slice(&frame, payload);
    bool sent = wire_send(socket, route, buffer_slice(&frame));
    buffer_free(&frame);
    return sent;
}

bool frame_send_failure(void *socket, const routing_id_t *route, frame_kind_t kind,
                        const failure_t *failure) {
    buffer_t packed = {0};
    record_pack(failure_record(), failure, &packed);
    bool sent =
        frame_send(socket, route, (frame_header_t){.kind = (uint16_t)kind}, buffer_slice(&packed));
    buffer_free(&packed);
    return sent;
}

status_t frame_parse(slice_t frame, frame_header_t *header, slice_t *payload, failure_t *err) {
    if (frame.size < sizeof *header) {
        return failure_set(err, STATUS_CORRUPT, "a frame of %zu bytes has no header", frame.size);
    }
    memcpy(header, frame.data, sizeof *header);
    *payload = slice_from(frame, sizeof *header);
    return STATUS_OK;
}

status_t frame_parse_failure(slice_t payload, failure_t *err) {
    arena_t arena = {0};
    failure_t told = {0};
    if (record_unpack(failure_record(), &told, payload, &arena, err) || !told.code) {
        failure_format(&told, STATUS_CORRUPT, "a failure that cannot be read");
    }
    arena_free(&arena);
    *err = told;
    return failure_code(err);
}

status_t hello_check(const hello_t *ours, slice_t payload, failure_t *err) {
    hello_t theirs;
    if (payload.size < sizeof theirs) {
        return failure_set(err, STATUS_CORRUPT, "its hello has only %zu bytes", payload.size);
    }
    memcpy(&theirs, payload.data, sizeof theirs);
    if (theirs.protocol != ours->protocol) {
        return failure_set(err, STATUS_MISMATCH,
                           "it speaks protocol %" PRIu64 ", and this node speaks %" PRIu64
                           ": run the same build of tutti on both",
                           theirs.protocol, ours->protocol);
    }
    if (theirs.fingerprint != ours->fingerprint) {
        return failure_set(err, STATUS_MISMATCH,
                           "it has the fingerprint %016" PRIx64 ", and this node has %016" PRIx64
                           ": run the same build of tutti on both",
                           theirs.fingerprint, ours->fingerprint);
    }
    return STATUS_OK;
}
