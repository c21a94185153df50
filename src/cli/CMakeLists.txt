foreach(part profile views formats)
  add_subdirectory(../${part} ${PROJECT_BINARY_DIR}/src/${part})
endforeach()

add_executable(assay
  conclude.c
  export.c
  main.c
  reading.c
  report.c
  symbolize.c
)
target_link_libraries(assay PRIVATE
  formats
  recording
  symbols
  views
)
set_target_properties(assay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
assay_sanitize(assay)
