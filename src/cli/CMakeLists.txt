add_executable(assay
  main.c
  symbolize.c
)
target_link_libraries(assay PRIVATE
  recording
  symbols
)
set_target_properties(assay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
assay_sanitize(assay)
