// The instruction sets that Highway compiles for. Include this before any Highway header.
#pragma once

// The others add build time and nothing that the kernels use, or have vectors of unknown size. The bit above HWY_NEON
// is NEON without AES, which Highway 1.0.3 has no name for.
#if !defined(HWY_DISABLED_TARGETS) && defined(RESTRIDE_WITHOUT_AVX3)
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_NEON | (HWY_NEON << 1)))
#elif !defined(HWY_DISABLED_TARGETS)
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON | (HWY_NEON << 1)))
#endif
