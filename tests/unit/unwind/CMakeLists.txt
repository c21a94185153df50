assay_unit_test(unwind unwind)
