# CPack reads this once for each kind of package. The .deb leaves out the component "top-level".
if(CPACK_GENERATOR STREQUAL "DEB")
  list(TRANSFORM CPACK_INSTALL_CMAKE_PROJECTS REPLACE "^ALL$" Unspecified)
endif()
