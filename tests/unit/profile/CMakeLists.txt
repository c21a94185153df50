assay_part(planted SOURCES planted.c LINKS profile)
target_include_directories(planted PUBLIC .)
assay_unit_test(time_ranges planted)
assay_unit_test(growth profile)
