/* Makes one call go wrong: a system call on a file, or a request to an object store. */
#pragma once

#include "core/io/store/store.h"

typedef enum {
    FAULT_FAILURE,    /* the call fails, and does nothing */
    FAULT_LOST_REPLY, /* it takes effect, and is reported to have failed */
    FAULT_FULL_DISK,  /* from half-way through it, nothing more can be stored */
    FAULT_KILL,       /* its process does nothing more */
} fault_t;

/* Calls count from 1, and only those that such a fault can touch. 0 is none. */
void injector_arm(fault_t fault, size_t call);
/* The name of the call that was struck, or NULL if there were too few. */
const char *injector_struck(void);

/* Calls are made on behalf of this process from now on. Those of NO_PROCESS are left alone. Those
 * of a BYSTANDER meet no fault either, but what it syncs outlasts a power cut. */
enum { BYSTANDER = -1, NO_PROCESS };
void injector_run_as(int process);
bool injector_has_killed(int process);

/* Exposes an object store's requests to faults. A directory's system calls always are. */
void injector_attach(store_t *store);
