assay_unit_test(damage planted views formats)
