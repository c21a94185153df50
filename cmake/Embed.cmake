# assay_embed(TARGET NAME FILE): compiles the text of FILE into TARGET, as `const char NAME[]`, which
# "NAME.h" declares. This file is also the script that the build runs for it.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${FILE} digits HEX)
  string(REGEX REPLACE ".." "'\\\\x\\0',\n" characters "${digits}")
  file(WRITE ${STEM}.h "#pragma once\nextern const char ${NAME}[];\n")
  file(WRITE ${STEM}.c "#include \"${NAME}.h\"\nconst char ${NAME}[] = {\n${characters}0};\n")
  return()
endif()

function(assay_embed target name file)
  set(folder ${PROJECT_BINARY_DIR}/generated)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  get_filename_component(file ${file} ABSOLUTE)
  add_custom_command(
    OUTPUT ${folder}/${name}.c ${folder}/${name}.h
    COMMAND ${CMAKE_COMMAND} -DFILE=${file} -DNAME=${name} -DSTEM=${folder}/${name} -P ${script}
    DEPENDS ${file} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/${name}.c)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
