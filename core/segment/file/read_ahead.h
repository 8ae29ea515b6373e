/* Tells the system what will be read from a file. Left to itself, it answers each page fault by
 * reading hundreds of kilobytes around it, and waits for one fault at a time. These are only hints:
 * any offset is harmless, and on a file that is in memory they cost next to nothing. */
#pragma once

#include "core/segment/file/file.h"

/* Announces scattered reads in an array: these items, which mostly ascend. */
void section_request_items(const section_t *section, const uint32_t *items, size_t count,
                           uint64_t bytes_each);

/* Announces a read of `size` bytes at `offset`, by a reader that will go on up to `end`. */
void section_request_stream(const section_t *section, uint64_t offset, uint64_t size, uint64_t end);

/* For file.c: the chunks from `first` up to `end` are about to be checked. */
void section_request_first_read(const section_t *section, uint64_t first, uint64_t end);
