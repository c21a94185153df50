# assay.mod. The module has no code, so nothing here needs Fortran's run-time library. A module file
# belongs to one compiler; users of another make their own from assay.F90.
set(ASSAY_HAS_FORTRAN OFF)
if(NOT ASSAY_FORTRAN)
  return()
endif()

if(CMAKE_Fortran_COMPILER)
  set(compilers ${CMAKE_Fortran_COMPILER})
elseif(NOT "$ENV{FC}" STREQUAL "")
  set(compilers $ENV{FC})
else()
  set(compilers gfortran ifx flang-new flang nvfortran)
endif()
find_program(ASSAY_FORTRAN_COMPILER NAMES ${compilers})
if(NOT ASSAY_FORTRAN_COMPILER)
  list(JOIN compilers ", " compilers)
  if(NOT ASSAY_FORTRAN STREQUAL "AUTO")
    message(FATAL_ERROR "Found no Fortran compiler (${compilers}); set FC, or -DASSAY_FORTRAN=OFF")
  endif()
  message(STATUS "Leaving out assay.mod: found no Fortran compiler (${compilers})")
  return()
endif()

set(ASSAY_HAS_FORTRAN ON)
set(module ${PROJECT_BINARY_DIR}/include/assay.mod)
set(strict "")
if(ASSAY_WERROR AND ASSAY_FORTRAN_COMPILER MATCHES "gfortran[^/]*$")
  set(strict -std=f2008 -Wall -Werror)
endif()
# Every compiler writes modules into its working folder, and leaves an unchanged one as it is.
add_custom_command(OUTPUT ${module} DEPENDS ${PROJECT_SOURCE_DIR}/include/assay.F90
  COMMAND ${ASSAY_FORTRAN_COMPILER} ${strict} -c ${PROJECT_SOURCE_DIR}/include/assay.F90
          -o ${PROJECT_BINARY_DIR}/assay-module.o
  COMMAND ${CMAKE_COMMAND} -E touch ${module}
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include
  VERBATIM)
add_custom_target(fortran-module ALL DEPENDS ${module})
install(FILES ${module} DESTINATION include)
