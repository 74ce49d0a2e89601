# What the toolchains of the packages share. Each sets `platform`, and builds in build-<platform>/.

cmake_path(SET folder NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build-${platform})
set(ANABRANCH_PLATFORM ${platform})

# The only libraries that may be linked are those that packaging/libraries has left here.
set(ANABRANCH_LIBRARIES ${folder}/libraries)
set(CMAKE_FIND_ROOT_PATH ${ANABRANCH_LIBRARIES})
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_LIBRARY_PATH /lib)
