assay_part(formats SOURCES folded.c formats.c massif.c pprof.c trace.c
  LINKS lanes profile PkgConfig::ZLIB)
assay_protobuf(formats pprof)
