/* cmocka, and what every test needs beside it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/json.h"
#include "core/base/random.h"

/* Like cmocka's own assertions these end the test, but they also say so to the analyser. */
#define require(condition, ...)    \
    do {                           \
        if (!(condition)) {        \
            fail_msg(__VA_ARGS__); \
            abort();               \
        }                          \
    } while (0)

/* `call` passes `&err`, which these two declare. */
#define assert_ok(call)                                                             \
    do {                                                                            \
        failure_t err = {0};                                                        \
        status_t status_ = (call);                                                  \
        require(status_ == STATUS_OK, "%s: %s", status_name(status_), err.message); \
    } while (0)

#define assert_fails(call, expected, words)                                          \
    do {                                                                             \
        failure_t err = {0};                                                         \
        status_t status_ = (call);                                                   \
        require(status_ == (expected) && strstr(err.message, words),                 \
                "expected %s with \"%s\", got %s: %s", status_name(expected), words, \
                status_name(status_), err.message);                                  \
    } while (0)

#define assert_slice(slice, text) \
    require(slice_is(slice, text), "\"%.*s\" is not \"%s\"", SLICE_ARGS(slice), text)

/* Memory that lasts until the program ends. */
arena_t *test_arena(void);

/* A new folder, removed when the program ends. */
const char *test_folder(void);
/* Removes a folder with all that is in it. */
void test_remove_folder(const char *path);

/* JSON written with ' for ", and back. */
value_t test_json(const char *format, ...) PRINTF_LIKE(1);
const char *test_print(const value_t *value);
/* Yields the items of an array, for input_add_each. `cursor` points to a pointer to the next. */
status_t test_next_item(void *cursor, value_t *item, arena_t *scratch, failure_t *err);

/* Seeded by TUTTI_SEED (default 1) and `round`. The seed is printed once. */
random_t test_random(uint64_t round);
