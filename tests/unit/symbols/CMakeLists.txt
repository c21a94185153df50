assay_unit_test(function_name symbols)

# Two builds of one library, with and without a build ID.
foreach(style sha1 none)
  add_library(sample_${style} MODULE ${PROJECT_SOURCE_DIR}/tests/programs/symbols/library.c)
  target_compile_options(sample_${style} PRIVATE -O2 -g -Wno-missing-prototypes)
  target_link_options(sample_${style} PRIVATE -Wl,--build-id=${style})
endforeach()
assay_unit_test(binary symbols ${CMAKE_DL_LIBS})
add_dependencies(test_binary sample_sha1 sample_none)
target_compile_definitions(test_binary PRIVATE
  WITH_BUILD_ID="$<TARGET_FILE:sample_sha1>" WITHOUT_BUILD_ID="$<TARGET_FILE:sample_none>")

foreach(library spins spins_unstripped)
  add_library(${library} MODULE ${PROJECT_SOURCE_DIR}/tests/programs/symbols/spins.c)
  target_compile_options(${library} PRIVATE -O2 -g -Wno-missing-prototypes)
endforeach()
target_link_options(spins PRIVATE -s)
assay_unit_test(spins symbols ${CMAKE_DL_LIBS})
add_dependencies(test_spins spins spins_unstripped)
target_compile_definitions(test_spins PRIVATE
  SPINS="$<TARGET_FILE:spins>" SPINS_UNSTRIPPED="$<TARGET_FILE:spins_unstripped>")

assay_unit_test(arguments symbols unwind ${CMAKE_DL_LIBS})
target_sources(test_arguments PRIVATE stopped.c)
target_compile_definitions(test_arguments PRIVATE LIBRARIES="${CMAKE_CURRENT_BINARY_DIR}")

# arguments_build(NAME COMPILER EXTENSION flag...): a library for test_arguments, if it can be built.
function(arguments_build name compiler extension)
  find_program(PATH_OF_${compiler} ${compiler})
  if(PATH_OF_${compiler})
    set(source ${PROJECT_SOURCE_DIR}/tests/programs/symbols/arguments.${extension})
    add_custom_command(OUTPUT arguments_${name}.so DEPENDS ${source}
      COMMAND ${PATH_OF_${compiler}} -g -shared -fPIC ${ARGN} ${source} -o arguments_${name}.so)
    target_sources(test_arguments PRIVATE arguments_${name}.so)
  endif()
endfunction()
foreach(level O0 O2)
  arguments_build(gcc_${level} gcc c -${level})
  arguments_build(clang_${level} clang c -${level})
  arguments_build(cxx_${level} g++ cpp -${level} -std=c++17)
  arguments_build(fortran_${level} gfortran f90 -${level})
endforeach()
arguments_build(gcc_dwarf4 gcc c -O2 -gdwarf-4 -gz)
