pcclab_folder(OPTIMIZE -O1 USES devtools experiment/compare experiment/topology-search)
