pcclab_folder(OPTIMIZE -O1 USES devtools experiment/topology-search)
