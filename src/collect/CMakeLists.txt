assay_part(collect
  SOURCES allowance.c pagemap.c resident.c code_map.c collector.c drain.c folder.c image.c journal.c launch.c launcher.c listener.c
          outside.c perf.c perf_ring.c plan.c proc.c process.c relay.c resources.c run_record.c
          schedule.c segment_stacks.c segment_view.c thread_record.c tree.c
  LINKS recording unwind PkgConfig::DW)
