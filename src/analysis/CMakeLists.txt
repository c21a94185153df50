assay_part(analysis
  SOURCES endings.c findings.c places.c study.c words.c
          crash.c hot_spot.c
  LINKS profile)
