# The build folder is laid out as an installation, so that programs can be built against either.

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
assay_provide(cmake . MAToolsConfig.cmake)
# So that one -I is enough for MATools' programs.
assay_provide(include include/assay/matools *.h)

# A module file belongs to one compiler. Users of another make their own from assay.F90.
find_program(GFORTRAN gfortran)
if(GFORTRAN)
  set(module ${PROJECT_BINARY_DIR}/include/assay.mod)
  add_custom_command(OUTPUT ${module} DEPENDS include/assay.F90
    COMMAND ${GFORTRAN} -std=f2008 -Wall -Werror -fsyntax-only -J include
            ${PROJECT_SOURCE_DIR}/include/assay.F90
    COMMAND ${CMAKE_COMMAND} -E touch ${module})
  add_custom_target(fortran-module ALL DEPENDS ${module})
  install(FILES ${module} DESTINATION include)
endif()
