apiVersion: 1
providers:
  - name: pcclab
    folder: pcclab
    type: file
    options:
      # Set this variable to the absolute path of dashboards/grafana/dashboards.
      path: $PCCLAB_DASHBOARDS
