find_package(fmt REQUIRED)

add_library(pcclab_base
  support/error.cpp
  support/text.cpp
  units/quantity_text.cpp)
target_include_directories(pcclab_base PUBLIC .)
target_link_libraries(pcclab_base PUBLIC fmt::fmt)
