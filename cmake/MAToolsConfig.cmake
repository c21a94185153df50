# MATools keeps this file in its prefix itself, and its users set MATools_DIR to that.
include("${CMAKE_CURRENT_LIST_DIR}/lib/cmake/MATools/MAToolsConfig.cmake")
