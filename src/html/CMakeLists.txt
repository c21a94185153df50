include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

assay_part(html LINKS formats views PkgConfig::ZLIB)

set(modules ../flame_graph dom format data state selection costs table tooltip range chart filters
    flame crashes errors overview timeline stacks source functions heat ranks matrix mpi timers
    syscalls processes diff scale main)
list(TRANSFORM modules REPLACE ".+" "${PROJECT_SOURCE_DIR}/web/page/\\0.js")
assay_embed(html page_script ${modules})

set(styles base tables charts)
list(TRANSFORM styles REPLACE ".+" "${PROJECT_SOURCE_DIR}/web/page/\\0.css")
assay_embed(html page_style ${styles})
