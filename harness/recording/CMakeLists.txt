pcclab_folder(OPTIMIZE -O1 USES scenario)
# GCC 12 reports falsely that moving a std::variant reads its inactive members.
target_compile_options(pcclab_recording PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
