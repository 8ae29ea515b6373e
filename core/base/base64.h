/* Base64 with the standard alphabet, as vectors travel in JSON. */
#pragma once

#include "core/base/arena.h"

/* Sets `size` to the decoded length. Padding is optional. False if `text` is not base64. */
bool base64_decoded_size(slice_t text, size_t *size);
/* `text` must have been accepted by base64_decoded_size. */
void base64_decode(slice_t text, void *out);

slice_t base64_encode(slice_t bytes, arena_t *arena);
