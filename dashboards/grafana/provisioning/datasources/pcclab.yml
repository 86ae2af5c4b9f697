apiVersion: 1
datasources:
  - name: pcclab
    uid: pcclab
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # The scrape interval, from which Grafana works out the window of each rate.
      timeInterval: 1s
