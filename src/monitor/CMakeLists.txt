assay_part(monitor
  SOURCES census.c columns.c hardware.c ledger.c log.c monitor.c network.c pss.c summary.c
  LINKS collect PkgConfig::JANSSON)
