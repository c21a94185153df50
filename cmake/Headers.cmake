# The build folder is laid out as an installation, so that programs can be built against either.

if(POLICY CMP0177)
  cmake_policy(SET CMP0177 NEW) # "./lib" is "lib"
endif()

# assay_provide(FOLDER DESTINATION PATTERN...)
function(assay_provide folder destination)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files RELATIVE ${PROJECT_SOURCE_DIR}/${folder} CONFIGURE_DEPENDS ${patterns})
  foreach(file ${files})
    configure_file(${folder}/${file} ${PROJECT_BINARY_DIR}/${destination}/${file} COPYONLY)
    get_filename_component(inner ./${destination}/${file} DIRECTORY)
    install(FILES ${folder}/${file} DESTINATION ${inner})
  endforeach()
endfunction()

assay_provide(include include *.h *.F90)
assay_provide(compat/matools include/assay/matools *.hxx *.h)
assay_provide(compat/matools lib/cmake/MATools *.cmake)
# So that one -I is enough for MATools' programs.
assay_provide(include include/assay/matools *.h)

# A component of its own, since the .deb must not put a file straight into /usr.
configure_file(cmake/MAToolsConfig.cmake . COPYONLY)
install(FILES cmake/MAToolsConfig.cmake DESTINATION . COMPONENT top-level)
