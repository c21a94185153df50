find_package(Threads REQUIRED)
assay_part(symbols
  SOURCES arguments.c binary.c call_frame.c call_site.c crew.c cxx_name.c debug_info.c die.c
          die_name.c download.c dwarf_file.c elf_file.c frame_ranges.c function_name.c line_table.c
          locate.c location.c mini_debug.c omp_region.c operand.c package.c parameters.c
          plt_x86_64.c scopes.c shares.c spin_x86_64.c split.c symbol_table.c unit.c unit_ranges.c
          value_text.c
  LINKS base PkgConfig::DW PkgConfig::LZMA PkgConfig::ZLIB Iberty::iberty Threads::Threads
        ${CMAKE_DL_LIBS})
target_include_directories(symbols SYSTEM PRIVATE ${DEBUGINFOD_INCLUDE_DIR})
