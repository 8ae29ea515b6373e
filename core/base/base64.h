/* Base64 with the standard alphabet, as vectors travel in JSON. */
#pragma once

#include "core/base/arena.h"

/* How many bytes `text` holds, with or without its padding; false if it is not base64. */
bool base64_decoded_size(slice_t text, size_t *size);
/* Decodes text that base64_decoded_size has passed. */
void base64_decode(slice_t text, void *out);

slice_t base64_encode(slice_t bytes, arena_t *arena);
