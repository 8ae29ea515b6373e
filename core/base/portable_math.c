/* ln(1 + f) = 2 atanh(s) = 2 (s + s^3/3 + s^5/5 + ...), where s = f / (2 + f). With 1 + f between
 * sqrt(1/2) and sqrt(2), s^2 is under 0.03, and twelve terms leave less than a rounding error. */
#include "core/base/portable_math.h"

#include <assert.h>
#include <math.h>

static double log_near_one(double f) {
    double s = f / (2 + f);
    double tail = 0;
    for (int power = 23; power > 1; power -= 2) {
        tail = (tail + 2.0 / power) * (s * s);
    }
    /* 2s = f - fs. As f is exact, the rounding of s reaches only the smaller term. */
    return f - s * (f - tail);
}

double portable_log(double x) {
    assert(x > 0 && isfinite(x));
    int exponent;
    double fraction = frexp(x, &exponent); /* only moves bits */
    if (fraction < M_SQRT1_2) {
        fraction *= 2;
        exponent--;
    }
    return exponent * M_LN2 + log_near_one(fraction - 1);
}

double portable_log1p(double x) {
    if (x >= M_SQRT1_2 - 1 && x <= M_SQRT2 - 1) {
        return log_near_one(x);
    }
    return portable_log(1 + x);
}

/* 2^x = 2^n e^(f ln 2), where n is the nearest integer. Taylor's series to the power 13, nested,
 * then leaves out less than a rounding error. */
double portable_exp2(double x) {
    assert(!(x > 0));
    if (!(x >= -1000)) {
        return 0;
    }
    int nearest = (int)(x - 0.5);
    double y = (x - nearest) * M_LN2;
    double sum = 1;
    for (int power = 13; power > 0; power--) {
        sum = 1 + sum * (y * (1.0 / power));
    }
    return ldexp(sum, nearest); /* only moves bits */
}

/* Taylor's series to the power 49, nested, which is enough up to 1/2. */
static double arcsine_series(double x) {
    double sum = 1;
    for (int power = 49; power > 1; power -= 2) {
        sum = 1 + sum * (x * x * ((power - 2.0) * (power - 2) / (power * (power - 1))));
    }
    return x * sum;
}

double portable_asin(double x) {
    assert(x >= 0 && x <= 1);
    return x <= 0.5 ? arcsine_series(x) : M_PI_2 - 2 * arcsine_series(sqrt((1 - x) / 2));
}

/* Taylor's series, nested: sin(x) / x from the power 17 down, or cos(x) from 18. Up to 45 degrees,
 * what is left out is less than a rounding error. */
static double series(double x, int power) {
    double sum = 1;
    for (; power > 1; power -= 2) {
        sum = 1 - sum * (x * x * (1.0 / (power * (power - 1))));
    }
    return sum;
}

/* sin(degrees + 90 * right_angles). In degrees, reducing by multiples of 90 is exact. */
static double sine(double degrees, int right_angles) {
    assert(fabs(degrees) <= 360);
    int nearest = (int)(degrees / 90 + 4.5) - 4;
    double x = (degrees - 90 * nearest) * (M_PI / 180);
    int quadrant = (nearest + right_angles + 4) % 4;
    double magnitude = quadrant % 2 ? series(x, 18) : x * series(x, 17);
    return quadrant < 2 ? magnitude : -magnitude;
}

double portable_sin_degrees(double degrees) {
    return sine(degrees, 0);
}

double portable_cos_degrees(double degrees) {
    return sine(degrees, 1);
}
