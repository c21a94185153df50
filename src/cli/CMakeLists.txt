add_executable(assay
  check.c
  check_options.c
  conclude.c
  diff.c
  export.c
  main.c
  pprof.c
  reading.c
  recording.c
  report.c
  run.c
  stacks.c
  symbolize.c
)
target_link_libraries(assay PRIVATE
  collect
  formats
  html
  import
  pprof
  recording
  symbols
  views
)
set_target_properties(assay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
assay_sanitize(assay)
