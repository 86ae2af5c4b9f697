# pcclab_export(NAME) installs the library pcclab_NAME, which find_package(pcclab) gives as pcclab::NAME.
function(pcclab_export name)
  add_library(pcclab::${name} ALIAS pcclab_${name})
  set_target_properties(pcclab_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS pcclab_${name} EXPORT pcclab-libraries)
endfunction()

# pcclab_library(NAME) makes that library, with the current folder's headers, and exports it.
function(pcclab_library name)
  set(headers ${CMAKE_INSTALL_INCLUDEDIR}/pcclab/${name})
  add_library(pcclab_${name} STATIC)
  target_compile_features(pcclab_${name} PUBLIC cxx_std_20)
  target_include_directories(pcclab_${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/.> $<INSTALL_INTERFACE:${headers}>)
  install(DIRECTORY ./ DESTINATION ${headers} FILES_MATCHING PATTERN *.hpp
    REGEX "/(cli|rtl/core|rtl/dispatcher)$" EXCLUDE)
  pcclab_export(${name})
endfunction()
