assay_unit_test(gaps m)
target_sources(test_gaps PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/gaps.c)
