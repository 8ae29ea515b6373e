/* The upload manager takes documents in any format that `tutti ingest` reads, as one body or as an
 * upload in parts, and makes one atomic change of them. Its questions go through the coordinator:
 *
 *   question        body                            answer
 *   upload_open     null                            {"upload": ID, "idle_seconds", "most_parts"}
 *   upload_part     {"upload", "part": N, "data"}   {"part", "bytes"}
 *   upload_commit   {"upload", "options"}           the outcome, with "inferred" and "notes"
 *   upload_abort    {"upload"}                      {}
 *   load            {"data", "format", "options"}   the outcome, with "inferred" and "notes"
 *
 * "data" is bytes. "format" is "json", "csv" or "tsv", or absent to go by the content. "options" is
 * what the user wrote, unchecked, and may be absent: "schema", "id", "encoding", "shards",
 * "keep_last", "replace", the conditions of a write; and for an upload "parts" and
 * "files", which docs/uploads.md describes.
 *
 * A question from a stored token also has "token", its id, and "limited": true unless it is an
 * admin's. A `cancel` withdraws a waiting question. A `merge_due` triggers a token check. */
#pragma once

#include "actors/runtime/roles.h"

/* The upload manager never parses documents, so that it is always ready for a part. Two builders do
 * that, and one of them is reserved for small jobs. */
enum { UPLOAD_MANAGER, UPLOAD_SMALL_BUILDER, UPLOAD_LARGE_BUILDER, UPLOAD_ACTORS };

role_t *upload_manager_new(const role_setup_t *setup);
role_t *builder_new(const role_setup_t *setup, uint32_t index);
