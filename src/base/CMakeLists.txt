assay_part(base SOURCES error.c text.c LINKS PkgConfig::GLIB m)
