include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

assay_part(formats
  SOURCES call_sites.c callgrind.c caption.c csv.c dot.c flame_graph.c flame_svg.c flame_tree.c
          folded.c formats.c markup.c massif.c output.c pprof.c pruned_graph.c trace.c
  LINKS lanes profile PkgConfig::ZLIB m)
assay_protobuf(formats pprof)
assay_embed(formats flame_graph_script ${PROJECT_SOURCE_DIR}/web/flame_graph.js)
