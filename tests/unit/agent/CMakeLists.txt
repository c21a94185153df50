assay_unit_test(heap_sampling m)
target_sources(test_heap_sampling PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/heap/sampling.c)
assay_unit_test(proc_text)
assay_unit_test(heap_peak)
target_sources(test_heap_peak PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/heap/peak.c
                                      ${PROJECT_SOURCE_DIR}/src/agent/heap/sampling.c)
assay_unit_test(lockstep)
target_sources(test_lockstep PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/core/lockstep.c)
assay_unit_test(history)
target_sources(test_history PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/core/history.c)
assay_unit_test(mpi_parts)
target_sources(test_mpi_parts PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/mpi/parts.c
                                      ${PROJECT_SOURCE_DIR}/src/agent/mpi/channels.c
                                      ${PROJECT_SOURCE_DIR}/src/agent/core/history.c)
