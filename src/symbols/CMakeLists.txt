find_package(Threads REQUIRED)
assay_part(symbols
  SOURCES arguments.c binary.c call_frame.c call_site.c cxx_name.c debug_info.c die.c die_name.c
          elf_file.c frame_ranges.c function_name.c line_table.c locate.c location.c omp_region.c
          operand.c parameters.c plt_x86_64.c scopes.c spin_x86_64.c symbol_table.c value_text.c
  LINKS base PkgConfig::DW PkgConfig::ZLIB ${IBERTY_LIBRARY} Threads::Threads)
