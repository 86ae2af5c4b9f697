pcclab_folder(OPTIMIZE -O1 LIBRARIES ICU::uc PkgConfig::ARCHIVE PkgConfig::NETTLE PkgConfig::ZSTD ZLIB::ZLIB)
