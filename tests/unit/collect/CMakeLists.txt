assay_unit_test(launcher collect)
assay_unit_test(watching collect)
