assay_unit_test(recording recording)
