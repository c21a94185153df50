assay_part(import
  SOURCES addresses.c callgrind.c folded.c gmon.c gperftools_cpu.c heap.c import.c importers.c load_any.c
          mappings.c massif.c matools_table.c named.c perf_script.c pieces.c pprof.c pprof_tables.c
          prmon.c prmon_table.c prune.c raw_stacks.c readings.c sheet.c short_name.c source.c symbolized.c valgrind.c
  LINKS formats profile PkgConfig::ZLIB)
