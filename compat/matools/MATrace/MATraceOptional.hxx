#pragma once

#include <assay.h>

namespace MATools::MATrace
{

namespace Optional
{

// Each thread always has its own lane, so the second mode changes nothing.
// clang-format off
inline bool &get_MATrace_mode() { static bool is_on = false; return is_on; }
inline bool &get_omp_mode() { static bool is_on = false; return is_on; }

inline void active_MATrace_mode() { get_MATrace_mode() = true; assay_set(ASSAY_TRACE, 1); }
inline void active_omp_mode() { get_omp_mode() = true; }

inline bool is_MATrace_mode() { return get_MATrace_mode(); }
inline bool is_omp_mode() { return get_omp_mode(); }
// clang-format on

} // namespace Optional

using Optional::active_MATrace_mode;
using Optional::active_omp_mode;

} // namespace MATools::MATrace
