pcclab_folder(OPTIMIZE -O1 USES system LIBRARIES tomlplusplus::tomlplusplus)
