assay_part(views
  SOURCES backtrace.c costs.c crash.c document.c heap_chart.c marks.c memory.c page.c ranks.c ranks_text.c
          resources.c show.c source_text.c stacks.c summary.c summary_text.c tasks.c timers.c
          views.c
  LINKS profile PkgConfig::JANSSON)
