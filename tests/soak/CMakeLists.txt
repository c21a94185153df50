add_executable(day EXCLUDE_FROM_ALL day.c)
target_link_libraries(day PRIVATE collect)
assay_sanitize(day)
