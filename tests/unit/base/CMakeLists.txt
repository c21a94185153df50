assay_unit_test(units base)
