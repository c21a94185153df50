add_executable(generate EXCLUDE_FROM_ALL generate.c)
target_link_libraries(generate PRIVATE recording PkgConfig::DW)
assay_sanitize(generate)
