/* The analysis of this build: its rules for words, and the libraries that they rely on. */
#pragma once

#include <stdint.h>

/* A hash of how this process turns text into words. Two processes that differ in it must not search
 * each other's postings. It is never 0, which stands for an analysis that is not known.
 *
 * The first call computes it. TUTTI_FINGERPRINT_SALT changes it, as another library would. */
uint64_t analysis_digest(void);
