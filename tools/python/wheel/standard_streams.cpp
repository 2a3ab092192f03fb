// From GCC 13 on, <iostream> asks the C++ library by this name to have made std::cout. An older one must be told to.
#include <ios>

extern "C" [[gnu::visibility("hidden")]] void streams_are_made() asm("_ZSt21ios_base_library_initv");
void streams_are_made() {}

[[gnu::init_priority(101)]] static const std::ios_base::Init kStreams;
