assay_part(pprof SOURCES flags.c listings.c search.c selection.c subtract.c tables.c
  LINKS import views)
