# For find_package(MATools). It lies in PREFIX/lib/cmake/MATools.
get_filename_component(matools_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(MATOOLS_INCLUDE_DIRS "${matools_prefix}/include/assay/matools" "${matools_prefix}/include")
set(MATOOLS_LIBRARY_DIRS "${matools_prefix}/lib")
set(MATOOLS_LIBRARIES "${MATOOLS_LIBRARY_DIRS}/libassay.so")
# It needs no MPI, so it does a serial program no harm.
if(EXISTS "${MATOOLS_LIBRARY_DIRS}/libassay-mpi.so")
  list(INSERT MATOOLS_LIBRARIES 0 "${MATOOLS_LIBRARY_DIRS}/libassay-mpi.so")
endif()
unset(matools_prefix)

if(NOT TARGET MATools)
  add_library(MATools INTERFACE IMPORTED)
  set_target_properties(MATools PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${MATOOLS_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "${MATOOLS_LIBRARIES}"
    INTERFACE_COMPILE_FEATURES cxx_std_17)
endif()
