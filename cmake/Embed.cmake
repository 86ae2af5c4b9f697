# pcclab_embed(TARGET NAME=PATH...) compiles files into TARGET, where embedded_files() lists them.
# The program then needs nothing from the checkout when it runs.
function(pcclab_embed target)
  set(blobs "")
  set(entries "")
  set(paths "")
  set(index 0)
  foreach(pair IN LISTS ARGN)
    string(REGEX MATCH "^([^=]+)=(.+)$" _ "${pair}")
    set(blob pcclab_blob_${index})
    string(APPEND blobs
      "asm(R\"(.pushsection .rodata\n${blob}: .incbin \"${CMAKE_MATCH_2}\"\n${blob}_end: .popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${blob}[], ${blob}_end[];\n")
    string(APPEND entries "        {\"${CMAKE_MATCH_1}\", {${blob}, ${blob}_end}},\n")
    list(APPEND paths "${CMAKE_MATCH_2}")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded_files.cpp.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(${target} PRIVATE ${source})
endfunction()
