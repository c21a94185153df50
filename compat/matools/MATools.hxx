// MATools' interface over libassay. docs/reference/matools.md lists what differs.
#pragma once

#include <MAToolsAPI/MAToolsSectionAPI.hxx>
#include <MATrace/MATrace.hxx>

// Programs count on these.
#include <cassert>
#include <iostream>
#include <vector>
#if __has_include(<omp.h>)
#include <omp.h>
#endif

namespace MATools
{

inline void initialize()
{
    MATimer::initialize();
}

inline void initialize(int *argc, char ***argv)
{
    MATimer::initialize(argc, argv);
}

inline void finalize()
{
    MATimer::finalize();
    MATrace::finalize();
}

} // namespace MATools
