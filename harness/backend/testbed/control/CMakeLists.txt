find_path(CEREAL cereal/cereal.hpp REQUIRED)

pcclab_folder(OPTIMIZE -Og USES backend/packet backend/testbed/launch backend/testbed/verbs)
target_include_directories(pcclab_backend_testbed_control SYSTEM PRIVATE ${CEREAL})
