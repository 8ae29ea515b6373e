/* The AVX2 kernels, with SIMDe's portable C in place of the instructions. */

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx2.h>

#define KERNELS_EMULATED
#define KERNELS_AVX2 EMULATED_AVX2
#include "core/kernels/avx2.c" // NOLINT(bugprone-suspicious-include): to compile it a second way
