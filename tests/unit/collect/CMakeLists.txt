assay_unit_test(launcher collect)
assay_unit_test(watching collect)
assay_unit_test(allowance collect)
