pcclab_library(base)
target_sources(pcclab_base PRIVATE
  state/names.cpp
  state/packing_table.cpp
  state/processes.cpp
  state/state.cpp
  support/error.cpp
  support/text.cpp
  support/thread_pool.cpp
  support/working_set.cpp
  units/quantity_text.cpp)
target_link_libraries(pcclab_base PUBLIC fmt::fmt Threads::Threads PRIVATE ICU::uc)
