/* The gateway with its workers and its log's thread, under clients that send much and hang up. */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "actors/gateway/gateway.h"
#include "actors/gateway/http/body.h"
#include "actors/gateway/server/server.h"
#include "core/base/system.h"
#include "tests/fixture/database.h"

#define ADMIN "the-admin-token"
#define DEFAULT "/v1/collections/default"

enum { CLIENTS = 4, ROUNDS = 3, PAD_BYTES = 600000, MIB = 1 << 20 };

typedef struct {
    uint16_t port;
    int number;
    const char *token;
    int wrong; /* answers */
} visitor_t;

/* Returns the socket. */
static int send_request(const visitor_t *visitor, const char *line, slice_t body, size_t unsent) {
    struct sockaddr_in address = {AF_INET, htons(visitor->port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof address), "cannot connect");
    buffer_t request = {0};
    buffer_printf(&request,
                  "%s HTTP/1.1\r\nHost: x\r\nConnection: close\r\nAuthorization: Bearer %s\r\n"
                  "Content-Length: %zu\r\n\r\n",
                  line, visitor->token, body.size + unsent);
    buffer_append_slice(&request, body);
    assert_ok(fd_write(fd, buffer_slice(&request), "the socket", &err));
    buffer_free(&request);
    return fd;
}

/* The JSON of the response. */
static value_t call(const visitor_t *visitor, const char *line, slice_t body, arena_t *arena) {
    int fd = send_request(visitor, line, body, 0);
    slice_t response;
    assert_ok(fd_read_all(fd, "the socket", &response, arena, &err));
    close(fd);
    buffer_t head = {0};
    require(http_head_gather(&head, &response), "the response has no head");
    http_body_t chunks = http_body_of(&(http_head_t){.chunked = true});
    if (memmem(head.data, head.size, "chunked", strlen("chunked"))) {
        assert_ok(http_body_feed(&chunks, &response, SIZE_MAX, &err));
        require(chunks.state == BODY_DONE, "the response is cut off");
        response = buffer_slice(&chunks.bytes);
    }
    value_t answer;
    assert_ok(json_parse(&answer, response, arena, &err));
    buffer_free(&head);
    http_body_free(&chunks);
    return answer;
}

/* Its body is parsed by a worker, and its document is printed in two pieces. */
static slice_t large_write(int id, int round, arena_t *arena) {
    return arena_printf(arena, "{\"upsert\":[{\"id\":\"%d\",\"pad\":\"%*d\"}]}", id, PAD_BYTES,
                        round);
}

static void *visit(void *context) {
    visitor_t *visitor = context;
    arena_t arena = {0};
    const char *get = arena_printf(&arena, "GET " DEFAULT "/documents/%d", visitor->number).data;
    for (int round = 0; round < ROUNDS; round++) {
        slice_t write = large_write(visitor->number, round, &arena);
        value_t outcome = call(visitor, "POST " DEFAULT "/write", write, &arena);
        close(send_request(visitor, "POST " DEFAULT "/search", write, 0));
        close(send_request(visitor, "POST " DEFAULT "/search", SLICE("{"), PAD_BYTES));
        int reading = send_request(visitor, "GET " DEFAULT "/export", SLICE(""), 0);
        visitor->wrong += read(reading, &(char){0}, 1) != 1;
        close(reading);
        value_t document = call(visitor, get, SLICE(""), &arena);
        slice_t pad = value_get_text(&document, "pad");
        visitor->wrong += !value_get(&outcome, "version") || pad.size != PAD_BYTES ||
                          pad.data[PAD_BYTES - 1] != '0' + round;
    }
    arena_free(&arena);
    return NULL;
}

static void large_requests_and_hang_ups_share_the_workers(void **state) {
    (void)state;
    arena_t *arena = test_arena();
    test_database_t database = test_database_open(NULL);
    fleet_t *fleet;
    gateway_t *gateway;
    const char *log = arena_printf(arena, "%s/log", test_folder()).data;
    gateway_options_t options = {.host = "127.0.0.1",
                                 .admin = token_hash(SLICE(ADMIN)),
                                 .limits.body_bytes = MIB,
                                 .logs = {log, log, 0}};
    assert_ok(fleet_start(
        &fleet, &(fleet_options_t){.node = {.store = database.store, .scanners = 2}}, &err));
    assert_ok(gateway_start(&gateway, fleet, &options, &err));
    visitor_t admin = {.port = (uint16_t)strtol(strrchr(gateway_url(gateway), ':') + 1, NULL, 10),
                       .token = ADMIN};
    value_t made = call(&admin, "POST /v1/tokens", SLICE("{}"), arena);

    visitor_t visitors[CLIENTS];
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        visitors[i] =
            (visitor_t){admin.port, i, i % 2 ? ADMIN : value_get_text(&made, "token").data, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, visit, &visitors[i]), 0);
    }
    for (int i = 0; i < CLIENTS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(visitors[i].wrong, 0);
    }

    /* It is destroyed with requests at every stage. */
    int open[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        open[i] = i % 2
                      ? send_request(&admin, "GET " DEFAULT "/export", SLICE(""), 0)
                      : send_request(&admin, "POST " DEFAULT "/write", large_write(i, 0, arena), 0);
    }
    gateway_destroy(&gateway);
    for (int i = 0; i < CLIENTS; i++) {
        close(open[i]);
    }
    slice_t lines;
    assert_ok(path_read_all(log, &lines, arena, &err));
    assert_non_null(strstr(lines.data, "/documents/{id}"));
    fleet_destroy(&fleet);
    test_database_close(&database);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_requests_and_hang_ups_share_the_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
