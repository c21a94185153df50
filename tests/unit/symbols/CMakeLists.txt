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
