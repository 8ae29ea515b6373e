#include "tests/support/support.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/base/hash.h"

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer cannot see the synchronisation inside libzmq, and would report its memory. */
__attribute__((visibility("default"))) const char *__tsan_default_options(void);
const char *__tsan_default_options(void) {
    return "ignore_noninstrumented_modules=1 halt_on_error=1";
}
#endif

static arena_t arena;
static const char *root;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

void test_remove_folder(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

__attribute__((destructor)) static void clean_up(void) {
    if (root) {
        test_remove_folder(root);
    }
    arena_free(&arena);
}

arena_t *test_arena(void) {
    return &arena;
}

static const char *make_folder(const char *parent) {
    const char *folder = mkdtemp((char *)arena_printf(&arena, "%s/tutti-XXXXXX", parent).data);
    require(folder, "cannot make a folder in %s", parent);
    return folder;
}

const char *test_folder(void) {
    if (!root) {
        const char *parent = getenv("TMPDIR");
        root = make_folder(parent ? parent : P_tmpdir);
    }
    return make_folder(root);
}

static void replace_all(char *text, char from, char to) {
    while ((text = strchr(text, from))) {
        *text = to;
    }
}

value_t test_json(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    require(size >= 0, "out of memory");
    replace_all(text, '\'', '"');
    value_t value;
    assert_ok(json_parse(&value, slice_of(text), &arena, &err));
    free(text);
    return value;
}

const char *test_print(const value_t *value) {
    buffer_t buffer = {0};
    json_append(&buffer, value);
    char *text = (char *)arena_copy(&arena, buffer_slice(&buffer)).data;
    buffer_free(&buffer);
    replace_all(text, '"', '\'');
    return text;
}

random_t test_random(uint64_t round) {
    static bool printed;
    const char *chosen = getenv("TUTTI_SEED");
    const char *seed = chosen ? chosen : "1";
    if (!printed) {
        print_message("TUTTI_SEED=%s\n", seed);
        printed = true;
    }
    /* xxh3 only adds its seed to a short input, so near seeds would share their rounds. */
    return (random_t){
        hash_seeded((slice_t){(const char *)&round, sizeof round}, hash_bytes(slice_of(seed)))};
}

status_t test_next_item(void *cursor, value_t *item, arena_t *scratch, failure_t *err) {
    (void)scratch, (void)err;
    value_t **next = cursor;
    *item = *(*next)++;
    return STATUS_OK;
}
