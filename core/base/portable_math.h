/* Functions that give the same bits on every machine, which libm does not guarantee. They use only
 * operations that IEEE 754 defines exactly, and are within a few units in the last place. */
#pragma once

/* The natural logarithm of a positive, finite number. */
double portable_log(double x);

/* ln(1 + x), accurate however small x is. It must be finite and above -1. */
double portable_log1p(double x);

/* 2 to the power of x, which is 0 or less. It is 0 below -1000. */
double portable_exp2(double x);

/* In radians, for x from 0 to 1. */
double portable_asin(double x);

/* The angle must be from -360 to 360 degrees. Multiples of 90 give exactly 0, 1 or -1. */
double portable_sin_degrees(double degrees);
double portable_cos_degrees(double degrees);
