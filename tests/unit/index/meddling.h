/* A store that fails, or lets a rival in, at a chosen moment; and checks that tests share. */
#pragma once

#include "tests/fixture/database.h"

typedef struct {
    store_t store;
    store_t *inner;
    size_t calls;        /* that could have failed, so far */
    size_t listings;     /* so far */
    size_t failing_call; /* counted from 1; 0 for none */
    bool loses_reply;    /* a failing publish takes effect all the same */
    /* Called once, just before the next version is published. */
    void (*rival)(void *context);
    void *context;
} meddler_t;

/* Puts a meddler between the handle and its store, until the handle is closed. */
meddler_t *meddle(test_database_t *database);

uint64_t version_of(const test_database_t *database);
size_t count_files(const test_database_t *database, const char *folder);
/* Every file in the store belongs to some version, and every version has its files. */
void assert_no_strays(const test_database_t *database);
void assert_outcome(outcome_t outcome, uint64_t added, uint64_t replaced, uint64_t deleted);
/* The member "n" of a live document, or -1 if there is no such document. */
int64_t number_of(const test_database_t *database, const char *id);
/* Documents d<first>… with "n", and with a vector "v" of 8 numbers that depend on the id. */
value_t vector_documents(size_t first, size_t count);
