assay_part(base SOURCES error.c text.c units.c LINKS PkgConfig::GLIB m)
