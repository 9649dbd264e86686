# Makes a collector as the collector's own chart does: by its names, its labels and its way of passing the config.
apiVersion: v2
name: collector
version: 1.0.0
