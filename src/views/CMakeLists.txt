assay_part(views
  SOURCES backtrace.c callers.c costs.c crash.c document.c heap_chart.c listing.c marks.c memory.c
          page.c ranks.c ranks_text.c resources.c routines.c show.c source.c source_text.c stacks.c
          summary.c summary_text.c tasks.c timers.c views.c
  LINKS profile PkgConfig::JANSSON)
