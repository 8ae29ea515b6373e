/* Codes of two and three bits. Each stands for one of the kernels' four-bit codes, and is its high
 * bits. The low ones follow from those, so only the high ones are stored. */
#pragma once

#include "core/kernels/kernels.h"

/* The four-bit code that a code of so many bits stands for. */
uint8_t code_widened(unsigned bits, unsigned code);

/* Convert between the kernels' units, holding only widened codes, and units of 8 * `bits` bytes. */
void units_narrow(unsigned bits, const uint8_t *wide, size_t units, uint8_t *narrow);
void units_widen(unsigned bits, const uint8_t *narrow, size_t units, uint8_t *wide);
