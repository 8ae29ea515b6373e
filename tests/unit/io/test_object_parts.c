#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/system.h"
#include "core/io/store/bucket/memory.h"
#include "core/io/store/bucket/xml.h"
#include "core/io/store/disk_cache.h"
#include "core/io/store/s3/aws_signature.h"
#include "tests/support/support.h"

/* The key, the time and the signatures are those of the examples in Amazon's S3 API Reference,
 * under "Signature Calculations for the Authorization Header". */
static void assert_signature(http_request_t request, const char *target, const char *signature) {
    aws_key_t key = {.id = "AKIAIOSFODNN7EXAMPLE",
                     .secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
    request.url =
        arena_printf(test_arena(), "https://examplebucket.s3.amazonaws.com/%s", target).data;
    aws_digests_t digests;
    assert_ok(aws_hash_body(&request.body, &digests, test_arena(), &err));
    aws_sign(&request, digests.sha256, &key, "us-east-1",
             http_date_ns("Fri, 24 May 2013 00:00:00 GMT"), test_arena());
    const char *header = http_header(&request.headers, "Authorization");
    require(header, "the request is not signed");
    assert_non_null(strstr(header, "=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"));
    assert_string_equal(strrchr(header, '=') + 1, signature);
}

static void signatures_are_those_that_amazon_publishes(void **state) {
    (void)state;
    http_request_t get = {.method = "GET"};
    assert_signature(get, "?max-keys=2&prefix=J",
                     "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
    http_add_header(&get.headers, "Range", "bytes=0-9", test_arena());
    assert_signature(get, "test.txt",
                     "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");

    http_request_t put = {.method = "PUT", .body = http_bytes(SLICE("Welcome to Amazon S3."))};
    http_add_header(&put.headers, "x-amz-storage-class", "REDUCED_REDUNDANCY", test_arena());
    http_add_header(&put.headers, "Date", "Fri, 24 May 2013 00:00:00 GMT", test_arena());
    assert_signature(put, http_escape(SLICE("test$file.text"), "/", test_arena()),
                     "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
}

static void a_container_token_goes_only_to_trusted_hosts(void **state) {
    (void)state;
    const char *trusted[] = {"https://example.com/a", "http://127.0.0.2:80/a", "http://localhost",
                             "http://[::1]:8/", "http://169.254.170.23/v1"};
    const char *others[] = {"http://example.com/",
                            "http://127.0.0.1.example.com/",
                            "http://127.0.0.1:80@example.com/",
                            "http://169.254.170.2.example.com",
                            "http://[::1]@example.com",
                            "http://[",
                            "ftp://127.0.0.1/",
                            ""};
    for (size_t i = 0; i < COUNT_OF(trusted); i++) {
        require(aws_trusts_container_url(trusted[i]), "%s is refused", trusted[i]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        require(!aws_trusts_container_url(others[i]), "%s is trusted", others[i]);
    }
}

static void xml_is_read_as_a_tree(void **state) {
    (void)state;
    const xml_t *root;
    assert_ok(
        xml_parse(&root, SLICE("<a> <b>1&amp;&#50;</b><c/><b>3</b></a>"), test_arena(), &err));
    assert_slice(xml_text(root, "b"), "1&2");
    assert_slice(xml_next(xml_child(root, "b"), "b")->text, "3");
    assert_slice(xml_text(xml_child(root, "d"), "b"), "");
    assert_fails(xml_parse(&root, SLICE("<a><b>"), test_arena(), &err), STATUS_IO, "XML");
    assert_fails(xml_parse(&root, SLICE("<!DOCTYPE a><a/>"), test_arena(), &err), STATUS_IO, "XML");
    assert_slice(
        xml_error(SLICE("<?xml version='1.0'?>\n <Error><Code>A</Code></Error>"), test_arena()),
        "A: ");
    assert_slice(
        xml_error(SLICE("\n <?xml version='1.0'?><Error><Code>A</Code></Error>"), test_arena()),
        "A: ");
}

static disk_cache_t *open_cache(const char *owner) {
    disk_cache_t *cache;
    assert_ok(disk_cache_open(&cache, owner, &err));
    return cache;
}

static draft_t draft_of(disk_cache_t *cache, off_t size) {
    draft_t draft;
    assert_ok(disk_cache_draft(cache, &draft, &err));
    assert_int_equal(ftruncate(draft.fd, size), 0);
    return draft;
}

static void keep(disk_cache_t *cache, const char *name, off_t size) {
    draft_t draft = draft_of(cache, size);
    disk_cache_keep(cache, draft, name);
    close(draft.fd);
}

static void the_cache_is_private_and_keeps_stores_apart(void **state) {
    (void)state;
    setenv("TUTTI_CACHE", test_folder(), 1);
    disk_cache_t *first = open_cache("first");
    disk_cache_t *again = open_cache("first");
    disk_cache_t *second = open_cache("second");
    keep(first, "a/x", 1);
    assert_false(disk_cache_has(second, "a/x"));
    struct stat info;
    int fd = disk_cache_find(again, "a/x");
    assert_int_equal(fstat(fd, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    close(fd);
    assert_true(disk_cache_drop(again, "a/x"));
    assert_false(disk_cache_drop(first, "a/x"));

    assert_int_equal(chmod(disk_cache_scratch(first), 0777), 0);
    disk_cache_t *refused;
    assert_fails(disk_cache_open(&refused, "first", &err), STATUS_INVALID, "other users can write");
    disk_cache_destroy(&first);
    disk_cache_destroy(&again);
    disk_cache_destroy(&second);
}

static void the_cache_evicts_what_was_used_longest_ago(void **state) {
    (void)state;
    setenv("TUTTI_CACHE", test_folder(), 1);
    setenv("TUTTI_CACHE_MIB", "1", 1);
    disk_cache_t *cache = open_cache("store");
    keep(cache, "a/1", 400 << 10);
    keep(cache, "a/2", 400 << 10);
    close(disk_cache_find(cache, "a/1"));
    keep(cache, "a/3", 400 << 10);
    keep(cache, "a/too large", 2 << 20);
    assert_true(disk_cache_has(cache, "a/1") && disk_cache_has(cache, "a/3"));
    assert_false(disk_cache_has(cache, "a/2") || disk_cache_has(cache, "a/too large"));
    disk_cache_destroy(&cache);
    unsetenv("TUTTI_CACHE_MIB");
}

static void the_cache_sweeps_up_only_abandoned_drafts(void **state) {
    (void)state;
    setenv("TUTTI_CACHE", test_folder(), 1);
    disk_cache_t *cache = open_cache("store");
    draft_t abandoned = draft_of(cache, 1);
    draft_t slow = draft_of(cache, 1);
    const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    assert_int_equal(futimens(abandoned.fd, long_ago) | futimens(slow.fd, long_ago), 0);
    close(abandoned.fd);
    keep(cache, "a/1", 1);
    disk_cache_keep(cache, slow, "a/slow");
    close(slow.fd);
    assert_true(disk_cache_has(cache, "a/slow"));
    glob_t files;
    assert_int_equal(
        glob(arena_printf(test_arena(), "%s/*", disk_cache_scratch(cache)).data, 0, NULL, &files),
        0);
    assert_int_equal(files.gl_pathc, 2);
    globfree(&files);
    disk_cache_destroy(&cache);
}

static void the_clock_of_a_memory_store_can_be_advanced(void **state) {
    (void)state;
    store_t *store;
    listing_t listing;
    assert_ok(store_open(&store, "memory://clock", true, &err));
    assert_ok(store_put(store, "a/x", SLICE("1"), &err));
    memory_advance("clock", 86400 * SECOND_NS);
    assert_ok(store_list(store, "a", &listing, test_arena(), &err));
    assert_int_equal((listing.now_ns - listing.files->modified_ns) / (86000 * SECOND_NS), 1);
    store_destroy(&store);
}

static void wrong_urls_are_refused(void **state) {
    (void)state;
    store_t *store;
    assert_fails(store_open(&store, "memory://", true, &err), STATUS_INVALID, "memory://BUCKET");
    assert_fails(store_open(&store, "memory://a:b@c/d", true, &err), STATUS_INVALID, "no user");
    assert_fails(store_open(&store, "memory://a/b?c", true, &err), STATUS_INVALID, "query");
    assert_fails(store_open(&store, "memory://a/../b", true, &err), STATUS_INVALID, "..");
    assert_fails(store_open(&store, "memory://a//b", true, &err), STATUS_INVALID, "empty");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_are_those_that_amazon_publishes),
        cmocka_unit_test(a_container_token_goes_only_to_trusted_hosts),
        cmocka_unit_test(xml_is_read_as_a_tree),
        cmocka_unit_test(the_cache_is_private_and_keeps_stores_apart),
        cmocka_unit_test(the_cache_evicts_what_was_used_longest_ago),
        cmocka_unit_test(the_cache_sweeps_up_only_abandoned_drafts),
        cmocka_unit_test(the_clock_of_a_memory_store_can_be_advanced),
        cmocka_unit_test(wrong_urls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
