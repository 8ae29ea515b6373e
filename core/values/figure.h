/* A figure is text that people read as a date, a time or an amount, although it is none that
 * written_date.h or numeral.h can read: 1. Mai 2023, Jan-24, 9:30 AM, 100 USD. Its value stays
 * unknown. It is only recognised, so that it is not put in the order of its bytes by mistake. */
#pragma once

#include "core/base/slice.h"

typedef enum {
    FIGURE_NONE,
    FIGURE_VERSION,   /* 1.2.3, which is none either, but shows that 10.11.12 is no date */
    FIGURE_ORDERED,   /* its bytes are in the order of its value: 09:30, 2024-01 */
    FIGURE_UNORDERED, /* they are not */
} figure_t;

figure_t figure_of(slice_t text);
