pcclab_folder(OPTIMIZE -Og USES results LIBRARIES PkgConfig::NETTLE)
