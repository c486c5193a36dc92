# The otelcol-rdma distribution. `make build` passes this to ocb.
dist:
  module: github.com/otel-rdma/rdmareceiver/cmd/otelcol-rdma
  name: otelcol-rdma
  description: OpenTelemetry Collector with the RDMA receiver
  output_path: .build/otelcol-rdma
  build_tags: grpcnotrace

receivers:
  - gomod: github.com/otel-rdma/rdmareceiver v0.0.0
    path: .
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/cumulativetodeltaprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/resourceprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter v0.165.0
  - gomod: github.com/otel-rdma/rdmareceiver/deploy/components v0.0.0
    import: github.com/otel-rdma/rdmareceiver/deploy/components/prometheuslite
    path: deploy/components

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/basicauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/bearertokenauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  # Contrib's file_storage, with guards. deploy/components/go.mod has its version.
  - gomod: github.com/otel-rdma/rdmareceiver/deploy/components v0.0.0
    import: github.com/otel-rdma/rdmareceiver/deploy/components/filestorage
    path: deploy/components
  - gomod: github.com/otel-rdma/rdmareceiver/deploy/components v0.0.0
    import: github.com/otel-rdma/rdmareceiver/deploy/components/stopdeadline
    path: deploy/components

converters:
  - gomod: github.com/otel-rdma/rdmareceiver/deploy/components v0.0.0
    import: github.com/otel-rdma/rdmareceiver/deploy/components/featuregates
    path: deploy/components
  - gomod: github.com/otel-rdma/rdmareceiver/deploy/components v0.0.0
    import: github.com/otel-rdma/rdmareceiver/deploy/components/initcontainer
    path: deploy/components

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
