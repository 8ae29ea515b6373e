/* CURVE alone admits any key, and by default so does libzmq when no handler answers. The handler
 * speaks ZAP, the ZeroMQ Authentication Protocol (RFC 27). */
#include "actors/transport/authenticator.h"

#include <errno.h>
#include <unistd.h>

#include "core/base/memory.h"

/* ZMQ_ZAP_ENFORCE_DOMAIN: refuse all if there is no handler. Stable builds have it unnamed. */
enum { OPTION_ENFORCE_DOMAIN = 93 };

enum { AT_VERSION, AT_ID, AT_DOMAIN, AT_ADDRESS, AT_IDENTITY, AT_MECHANISM, AT_KEY, REQUEST_PARTS };

/* No domain may be empty: libzmq would then skip the handler. */
static const char *const DOMAINS[] = {[CHANNEL_STREAM] = "stream",
                                      [CHANNEL_BROADCAST] = "broadcast",
                                      [CHANNEL_FILES] = "files",
                                      [CHANNEL_BULK] = "bulk"};

status_t authenticator_open(authenticator_t *authenticator, void *context, failure_t *err) {
    *authenticator = (authenticator_t){context, zmq_socket(context, ZMQ_REP)};
    if (!authenticator->socket || !wire_set(authenticator->socket, ZMQ_LINGER, 0) ||
        zmq_bind(authenticator->socket, "inproc://zeromq.zap.01")) {
        failure_format(err, STATUS_IO, "start the ZAP handler: %s", zmq_strerror(errno));
        wire_close(&authenticator->socket);
        return failure_code(err);
    }
    return STATUS_OK;
}

static bool admits(const network_t *network, zmq_msg_t *request, curve_key_t *key) {
    slice_t credential = frame_bytes(&request[AT_KEY]);
    if (!slice_is(frame_bytes(&request[AT_MECHANISM]), "CURVE") ||
        credential.size != CURVE_KEY_BYTES ||
        !zmq_z85_encode(key->text, (const uint8_t *)credential.data, credential.size)) {
        return false;
    }
    for (channel_t channel = CHANNEL_STREAM; channel <= CHANNEL_LAST; channel++) {
        if (slice_is(frame_bytes(&request[AT_DOMAIN]), DOMAINS[channel])) {
            return network_identify(network, channel, key->text);
        }
    }
    return false;
}

/* The reply gives the key as the user id, which authenticator_sender reads back. */
static void answer(authenticator_t *authenticator, const network_t *network, zmq_msg_t *request) {
    curve_key_t key = {0};
    slice_t status_code = admits(network, request, &key) ? SLICE("200") : SLICE("400");
    slice_t reply[] = {SLICE("1.0"), frame_bytes(&request[AT_ID]), status_code,
                       SLICE(""),    slice_of(key.text),           SLICE("")};
    for (size_t i = 0; i < COUNT_OF(reply); i++) {
        TEMP_FAILURE_RETRY(zmq_send(authenticator->socket, reply[i].data, reply[i].size,
                                    i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0));
    }
}

void authenticator_serve(authenticator_t *authenticator, const network_t *network) {
    zmq_msg_t request[REQUEST_PARTS];
    for (size_t i = 0; i < REQUEST_PARTS; i++) {
        zmq_msg_init(&request[i]);
    }
    for (size_t i = 0;
         TEMP_FAILURE_RETRY(zmq_msg_recv(&request[i], authenticator->socket, ZMQ_DONTWAIT)) >= 0;
         i = MINIMUM(i + 1, AT_KEY)) {
        if (!zmq_msg_more(&request[i])) {
            answer(authenticator, network, request);
            break;
        }
    }
    for (size_t i = 0; i < REQUEST_PARTS; i++) {
        zmq_msg_close(&request[i]);
    }
}

const network_member_t *authenticator_sender(const network_t *network, channel_t channel,
                                             const zmq_msg_t *frame) {
    return network_identify(network, channel, zmq_msg_gets(frame, "User-Id"));
}

/* All options are set before binding. Set after it, they would leave the port in plaintext. */
static status_t listen_with(channel_listener_t *listener, const network_t *network,
                            failure_t *err) {
    channel_t channel = listener->channel;
    listener->secret_key = *channel_key(&network->secret_keys, channel);
    void *socket;
    TRY(wire_open(&socket, listener->authenticator->context,
                  channel == CHANNEL_BROADCAST ? ZMQ_PUB : ZMQ_ROUTER, channel, &listener->endpoint,
                  err));
    if (!wire_set(socket, ZMQ_CURVE_SERVER, 1) ||
        !wire_set_text(socket, ZMQ_CURVE_SECRETKEY, listener->secret_key.text) ||
        !wire_set_text(socket, ZMQ_ZAP_DOMAIN, DOMAINS[channel]) ||
        !wire_set(socket, OPTION_ENFORCE_DOMAIN, 1) || zmq_bind(socket, listener->endpoint.text)) {
        failure_format(err, STATUS_IO, "listen on %s port %u: %s", network->listen,
                       network->port + channel, zmq_strerror(errno));
        wire_close(&socket);
        return failure_code(err);
    }
    listener->socket = socket;
    return STATUS_OK;
}

status_t listener_open(channel_listener_t *listener, const authenticator_t *authenticator,
                       const network_t *network, channel_t channel, failure_t *err) {
    *listener = (channel_listener_t){.authenticator = authenticator, .channel = channel};
    TRY(endpoint_resolve(&listener->endpoint, network->listen, network->port + channel, err));
    return listen_with(listener, network, err);
}

void listener_reopen(channel_listener_t *listener, const network_t *network) {
    if (!curve_key_equal(&listener->secret_key,
                         channel_key(&network->secret_keys, listener->channel))) {
        wire_close(&listener->socket);
    }
    failure_t not_yet;
    if (!listener->socket) {
        listen_with(listener, network, &not_yet);
    }
}
