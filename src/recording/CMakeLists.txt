assay_part(recording SOURCES reader.c writer.c LINKS base PkgConfig::ZLIB)
assay_protobuf(recording recording)
