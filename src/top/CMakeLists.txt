pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

assay_part(top
  SOURCES chart.c follow.c grid.c history.c hot_spots.c keys.c layout.c line.c live.c order.c panes.c probe.c
          pss.c scene.c session.c table.c tail.c terminal.c
  LINKS collect profile PkgConfig::NCURSES)
