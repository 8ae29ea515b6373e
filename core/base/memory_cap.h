/* How much memory this process may take. */
#pragma once

#include <stdint.h>

/* The least of the machine's memory, RLIMIT_DATA, RLIMIT_AS and the limits of its cgroups, now. */
uint64_t memory_cap_bytes(void);
