# Each is a libFuzzer program. scripts/fuzz runs them.
add_custom_target(fuzzers)
function(assay_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c scratch.c)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  assay_sanitize(fuzz_${name})
  add_dependencies(fuzzers fuzz_${name})
  if(ASSAY_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Compiled all the same, so that they keep up with the code.
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
endfunction()

assay_fuzzer(import import every_way)
assay_fuzzer(recording every_way)
assay_fuzzer(binary symbols)
assay_fuzzer(words pprof)
