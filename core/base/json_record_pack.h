/* Packs a response of the API without building its value. */
#pragma once

#include "core/base/json_record.h"

/* Appends the same bytes as pack_append would for record_encode's value. */
void json_record_pack(const record_type_t *type, const void *in, buffer_t *out, arena_t *scratch);
