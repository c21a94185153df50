assay_part(views FOLDERS check cost diff job scale summary text LINKS chart regions_common analysis profile PkgConfig::JANSSON m ${CMAKE_DL_LIBS})
target_include_directories(views SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIRS})
