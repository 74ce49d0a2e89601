# What differs between systems. The library's clients link it too, so it needs nothing else of ours.
if(WIN32)
  file(GLOB sources CONFIGURE_DEPENDS windows/*.cc)
else()
  file(GLOB sources CONFIGURE_DEPENDS posix/*.cc)
endif()
add_library(anabranch_os STATIC sockets.cc ${sources})
target_include_directories(anabranch_os PUBLIC ../..)
target_link_libraries(anabranch_os PUBLIC anabranch_options Threads::Threads ${CMAKE_DL_LIBS}
  "$<$<PLATFORM_ID:Windows>:ntdll;ws2_32>")
