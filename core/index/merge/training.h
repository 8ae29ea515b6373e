/* Decides when a vector field needs a codec, and trains it. */
#pragma once

#include "core/index/manifest/staged_files.h"
#include "core/input/input.h"

/* A codec is trained again once its field has this many times the vectors that it had. */
enum { TRAINING_GROWTH = 10 };

/* Gives `target` the codecs that its new segments are to use, one for each vector field of its
 * schema that has any: the newest in `base`, or a new one where that is due.
 *
 * The vectors are the live ones of the collection of that name in `base`, and those of `input`.
 * With an `input` (it may be NULL), only the fields that it brings vectors for are trained. */
MUST_CHECK status_t training_choose_codecs(collection_entry_t *target, staged_files_t *staged,
                                           const snapshot_t *base, input_t *input,
                                           progress_t *progress, failure_t *err);
/* Gives `target` the newest codecs of `stored` (which may be NULL), and trains none. */
void training_keep_codecs(collection_entry_t *target, const collection_entry_t *stored,
                          arena_t *arena);

/* Whether a field of this collection of `base` needs a new codec. It reads no vector. */
bool training_is_due(const snapshot_t *base, const collection_entry_t *collection);

/* Vectors that are stored without their originals cannot be coded again. So it is `conflict` to add
 * such vectors with a codec that is not the collection's, or is no longer kept. */
MUST_CHECK status_t training_check_final(const collection_entry_t *collection,
                                         const codec_entry_t *codec, bool is_kept, failure_t *err);
