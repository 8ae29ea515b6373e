/* What the tests share that strike each call of a command in turn. */
#pragma once

#include "tests/faults/injector.h"

typedef struct {
    bool struck;       /* false if the command made too few calls */
    const char *title; /* for the messages of the checks that follow */
} strike_t;

/* Disarms the injector after a command that was to be struck at the call with this `number`. It may
 * have failed only as a fault makes it fail. */
strike_t strike_conclude(const char *command, size_t number, status_t status,
                         const failure_t *failure);

/* The location of a store in memory, with the name of a test's folder. */
const char *bucket_named_after(const char *folder);

/* A test of the file's own strike_every_call, whose state is a plan_t of these members. */
#define STRIKE_TEST(title, ...)                                                       \
    {                                                                                 \
        .name = (title), .test_func = strike_every_call, .initial_state = &(plan_t) { \
            __VA_ARGS__                                                               \
        }                                                                             \
    }

/* Such a test for each fault, in a folder and in a bucket. The arguments set the plan's other
 * members. */
#define STRIKE_TESTS(suffix, ...)                                            \
    STRIKE_TESTS_IN(" in a folder" suffix, .in_bucket = false, __VA_ARGS__), \
        STRIKE_TESTS_IN(" in a bucket" suffix, .in_bucket = true, __VA_ARGS__)
#define STRIKE_TESTS_IN(place, ...)                                              \
    STRIKE_TEST("kill" place, .fault = FAULT_KILL, __VA_ARGS__),                 \
        STRIKE_TEST("failure" place, .fault = FAULT_FAILURE, __VA_ARGS__),       \
        STRIKE_TEST("lost reply" place, .fault = FAULT_LOST_REPLY, __VA_ARGS__), \
        STRIKE_TEST("full disk" place, .fault = FAULT_FULL_DISK, __VA_ARGS__)
