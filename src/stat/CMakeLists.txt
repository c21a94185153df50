assay_part(stat
  SOURCES counters.c quantities.c runner.c table.c table_text.c
  LINKS proc views m)

add_executable(assay-starter starter.c)
set_target_properties(assay-starter PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/assay)
install(TARGETS assay-starter RUNTIME DESTINATION lib/assay)
add_dependencies(stat assay-starter)
