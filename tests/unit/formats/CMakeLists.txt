assay_unit_test(short_name import)
