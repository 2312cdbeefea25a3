# Each library that links it has its own copy, and exports none of it.
add_library(offload STATIC offload.c race.c report.c)
set_target_properties(offload PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(offload PRIVATE Threads::Threads)
