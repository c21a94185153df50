find_package(Threads REQUIRED)
assay_part(symbols
  SOURCES binary.c cxx_name.c debug_info.c die.c die_name.c elf_file.c frame_ranges.c function_name.c
          line_table.c locate.c omp_region.c plt_x86_64.c scopes.c symbol_table.c
  LINKS base PkgConfig::DW PkgConfig::ZLIB ${IBERTY_LIBRARY} Threads::Threads)
