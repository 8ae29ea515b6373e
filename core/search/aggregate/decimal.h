/* Exact decimals, so that a histogram interval of 0.1 is a tenth, though no float is. */
#pragma once

#include <stdint.h>

/* digits × 10^exponent */
typedef struct {
    __int128_t digits;
    int exponent;
} decimal_t;

/* The decimal that a finite float prints as: at most 17 digits, with no zeros at their end. */
decimal_t decimal_of(double number);
/* The nearest float, which may be infinite. */
double decimal_float(decimal_t decimal);
