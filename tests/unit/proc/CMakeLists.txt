assay_unit_test(job_limit proc)
assay_unit_test(watcher proc)
assay_unit_test(charge proc)
