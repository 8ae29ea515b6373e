/* Copies of files from one node to another. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "actors/transport/file_client.h"
#include "actors/transport/file_server.h"
#include "tests/unit/actors/station.h"

#define LARGE "segments/large.seg"

enum { LARGE_BYTES = 2 * MOST_CHUNKS * CHUNK_BYTES + 17 };

/* Node 2's file client reaches node 1 through the relay. */
typedef struct {
    loopback_t loopback;
    station_t *station;
    relay_t *relay;
    file_client_t *client;
    slice_t content;
} scene_t;

static int start_scene(void **state) {
    scene_t *scene = *state = arena_array(test_arena(), scene_t, 1);
    scene->loopback = loopback_new();
    scene->station = station_start(loopback_network(&scene->loopback, 1, 2), STATION_FINGERPRINT);
    network_t network = loopback_network(&scene->loopback, 2, 2);
    scene->relay = relay_start(loopback_member(&network, 1));
    assert_ok(file_client_open(&scene->client, &network, &err));
    char *bytes = arena_array(test_arena(), char, LARGE_BYTES);
    for (size_t i = 0; i < LARGE_BYTES; i++) {
        bytes[i] = (char)(i % 251);
    }
    scene->content = (slice_t){bytes, LARGE_BYTES};
    assert_ok(store_put(scene->station->store, LARGE, scene->content, &err));
    return 0;
}

static int stop_scene(void **state) {
    scene_t *scene = *state;
    file_client_destroy(&scene->client);
    station_destroy(&scene->station);
    relay_destroy(&scene->relay);
    return 0;
}

static int new_file(void) {
    int fd = memfd_create("copy", MFD_CLOEXEC);
    require(fd >= 0, "cannot make a file");
    return fd;
}

static status_t fetch(const scene_t *scene, const char *name, int fd, failure_t *err) {
    file_source_t *file_source = file_client_source(scene->client);
    return file_source->fetch(file_source, 1, name, fd, err);
}

/* Also closes it. */
static void assert_holds(int fd, slice_t expected) {
    slice_t bytes;
    lseek(fd, 0, SEEK_SET);
    assert_ok(fd_read_all(fd, "the copy", &bytes, test_arena(), &err));
    assert_true(slice_equal(bytes, expected));
    close(fd);
}

static void files_of_any_size_are_copied(void **state) {
    scene_t *scene = *state;
    static const size_t sizes[] = {0, 1, CHUNK_BYTES, CHUNK_BYTES + 1, MOST_CHUNKS * CHUNK_BYTES};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *name = arena_printf(test_arena(), "segments/%zu.seg", i).data;
        slice_t content = {scene->content.data, sizes[i]};
        int fd = new_file();
        assert_fails(fetch(scene, name, fd, &err), STATUS_NOT_FOUND, "node a");
        assert_ok(store_put(scene->station->store, name, content, &err));
        assert_ok(fetch(scene, name, fd, &err));
        assert_ok(fetch(scene, name, fd, &err));
        assert_holds(fd, content);
    }
}

static void a_copy_that_is_cut_goes_on_where_it_stopped(void **state) {
    scene_t *scene = *state;
    int fd = new_file();
    relay_cut_after(scene->relay, CHANNEL_FILES, LARGE_BYTES / 4 * 3);
    assert_fails(fetch(scene, LARGE, fd, &err), STATUS_UNAVAILABLE, "");
    off_t kept = lseek(fd, 0, SEEK_END);
    assert_in_range(kept, CHUNK_BYTES, LARGE_BYTES - 1);
    int64_t before = relay_passed_bytes(scene->relay, CHANNEL_FILES);
    assert_ok(fetch(scene, LARGE, fd, &err));
    assert_true(relay_passed_bytes(scene->relay, CHANNEL_FILES) - before <
                LARGE_BYTES - kept + CHUNK_BYTES);
    assert_holds(fd, scene->content);
}

static void only_manifests_and_their_files_are_served(void **state) {
    scene_t *scene = *state;
    store_t *store = scene->station->store;
    assert_ok(store_put(store, "_inbox/waiting", SLICE("private"), &err));
    const char *names[] = {"_inbox/waiting",
                           "segments/../_inbox/waiting",
                           "segments/..",
                           "_versions/../_inbox/waiting",
                           "../beside",
                           arena_printf(test_arena(), "%s/" LARGE, store->location).data,
                           ""};
    int fd = new_file();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_fails(fetch(scene, names[i], fd, &err), STATUS_FORBIDDEN, "only manifests");
    }
    assert_ok(store_put(store, manifest_name(3).text, SLICE("three"), &err));
    assert_ok(store_put(store, manifest_name(12).text, SLICE("twelve"), &err));
    assert_ok(fetch(scene, manifest_name(3).text, fd, &err));
    assert_holds(fd, SLICE("three"));
    uint64_t *versions;
    size_t count;
    assert_ok(file_client_versions(scene->client, 1, &versions, &count, test_arena(), &err));
    assert_true(count == 2 && versions[0] == 3 && versions[1] == 12);
}

static void a_removed_member_gets_no_more(void **state) {
    scene_t *scene = *state;
    int fd = new_file();
    assert_fails(fetch(scene, "segments/absent", fd, &err), STATUS_NOT_FOUND, "");
    network_t network = loopback_network(&scene->loopback, 1, 1);
    assert_ok(link_reconfigure(scene->station->link, &network, &err));
    assert_fails(fetch(scene, LARGE, fd, &err), STATUS_UNAVAILABLE, "it is no member's");
    assert_holds(fd, SLICE(""));
}

typedef struct {
    const scene_t *scene;
    int fd;
    failure_t failure;
    pthread_t thread;
} copier_t;

static void *copy_large(void *argument) {
    copier_t *copier = argument;
    copier->failure.code = fetch(copier->scene, LARGE, copier->fd, &copier->failure);
    return NULL;
}

static void start_copier(copier_t *copier, const scene_t *scene) {
    *copier = (copier_t){.scene = scene, .fd = new_file()};
    assert_int_equal(pthread_create(&copier->thread, NULL, copy_large, copier), 0);
}

static void threads_copy_at_once(void **state) {
    scene_t *scene = *state;
    static copier_t copiers[3];
    for (size_t i = 0; i < COUNT_OF(copiers); i++) {
        start_copier(&copiers[i], scene);
    }
    for (size_t i = 0; i < COUNT_OF(copiers); i++) {
        pthread_join(copiers[i].thread, NULL);
        assert_int_equal(copiers[i].failure.code, STATUS_OK);
        assert_holds(copiers[i].fd, scene->content);
    }
}

static void a_silent_node_is_given_up_on_and_stopping_does_not_wait(void **state) {
    scene_t *scene = *state;
    static copier_t copier;
    relay_hold(scene->relay, CHANNEL_FILES, true);
    start_copier(&copier, scene);
    pthread_join(copier.thread, NULL);
    assert_non_null(strstr(copier.failure.message, "did not answer"));
    assert_holds(copier.fd, SLICE(""));
    start_copier(&copier, scene);
    usleep(50000);
    file_client_stop(scene->client);
    pthread_join(copier.thread, NULL);
    assert_non_null(strstr(copier.failure.message, "this node is stopping"));
    assert_holds(copier.fd, SLICE(""));
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, start_scene, stop_scene)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(files_of_any_size_are_copied),
        SCENE_TEST(a_copy_that_is_cut_goes_on_where_it_stopped),
        SCENE_TEST(only_manifests_and_their_files_are_served),
        SCENE_TEST(a_removed_member_gets_no_more),
        SCENE_TEST(threads_copy_at_once),
        SCENE_TEST(a_silent_node_is_given_up_on_and_stopping_does_not_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
