assay_part(base SOURCES error.c ranges.c text.c units.c LINKS PkgConfig::GLIB m)
