assay_part(views
  SOURCES costs.c document.c heap_chart.c memory.c page.c resources.c show.c summary.c summary_text.c tasks.c views.c
  LINKS profile PkgConfig::JANSSON)
