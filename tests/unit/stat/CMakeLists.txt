assay_unit_test(statistics stat)
assay_unit_test(counters stat)
