assay_part(analysis FOLDERS measures hangs scaling rules LINKS defects profile m)
