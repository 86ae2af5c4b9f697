pcclab_library(base)
target_sources(pcclab_base PRIVATE
  support/crew.cpp
  support/error.cpp
  support/text.cpp
  units/quantity_text.cpp)
target_link_libraries(pcclab_base PUBLIC fmt::fmt Threads::Threads)
