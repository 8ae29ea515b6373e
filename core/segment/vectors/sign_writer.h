/* Gathers a field's sign codes into tiles, and writes their section. */
#pragma once

#include "core/kernels/kernels.h"
#include "core/segment/file/file.h"
#include "core/vector/codec.h"

typedef struct sign_writer sign_writer_t;

sign_writer_t *sign_writer_new(const codec_t *codec, const char *scratch);
void sign_writer_add(sign_writer_t *writer, sign_code_t code);
/* Pads the last tile with zeros, and destroys the writer. */
void sign_writer_finish(sign_writer_t **writer, file_writer_t *file, slice_t field);
