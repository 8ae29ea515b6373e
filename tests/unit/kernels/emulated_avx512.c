/* The AVX-512 kernels, with SIMDe's portable C in place of the instructions. */

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define KERNELS_EMULATED
#define KERNELS_AVX512 EMULATED_AVX512
#include "core/kernels/avx512.c" // NOLINT(bugprone-suspicious-include): to compile it a second way
