# CPack's settings: a tarball, and a .deb where Debian's tools are.
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME assay-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Assay authors")
set(CPACK_PACKAGE_DESCRIPTION "\
Assay profiles C, C++ and Fortran programs, with MPI or OpenMP, without a
rebuild and without root. It also finds leaks and heap misuse. This package
has the command, and libassay for timers in your own code.")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/EachPackage.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib)
file(GENERATE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
file(GENERATE OUTPUT shlibs CONTENT "\
libassay 1 assay (>= ${PROJECT_VERSION})
libassay-mpi 1 assay (>= ${PROJECT_VERSION})
")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/triggers
                                       ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
# Loaded or run only for one feature each, so dpkg-shlibdeps cannot see them.
string(REGEX MATCH "^[0-9]+" capstone_major ${CAPSTONE_VERSION})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcapstone${capstone_major})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libdebuginfod1, librsvg2-bin, valgrind")
include(CPack)
