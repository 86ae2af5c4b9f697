# Writes FOLDER/all.cpp, which includes the sources that Verilator left there. Their names cannot be known sooner.
file(GLOB sources RELATIVE ${FOLDER} ${FOLDER}/V*.cpp)
list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
file(WRITE ${FOLDER}/all.cpp ${sources})
