assay_part(formats SOURCES folded.c formats.c massif.c pprof.c LINKS profile PkgConfig::ZLIB)
assay_protobuf(formats pprof)
