pcclab_folder(OPTIMIZE -Og USES experiment/runner LIBRARIES PkgConfig::HTTPLIB)
