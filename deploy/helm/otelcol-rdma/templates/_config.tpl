{{/*
The collector's configuration. It is written as JSON, in which a string can be
taken for nothing else.
*/}}
{{- define "rdma.config" -}}
{{- /* Helm drops a value that is left blank, with its default. */ -}}
{{- $v := deepCopy .Values -}}
{{- range list "tags" "receiver" "exporters" "extensions" "extraConfig" -}}
  {{- $_ := set $v . (get $v . | default dict) -}}
{{- end -}}
{{- $config := include "rdma.baseConfig" . | fromYaml -}}
{{- $scraped := include "rdma.scrapedExporter" . -}}

{{- range $key, $instead := dict "tags" "tags" "device_tags" "deviceTags" -}}
  {{- if hasKey $v.receiver $key }}{{ fail (printf "set %s instead of receiver.%s" $instead $key) }}{{ end -}}
{{- end -}}
{{- if hasKey $v.receiver "status_file" }}{{ fail "the chart sets receiver.status_file: see statusFile.publishOnNode" }}{{ end -}}
{{- /* The collector expands ${...} in every string, and reads $$ as $. */ -}}
{{- $literal := dict "tags" $v.tags "device_tags" $v.deviceTags | toJson | replace "$" "$$" | fromJson -}}
{{- $_ := mergeOverwrite $config.receivers.rdma (deepCopy $v.receiver) $literal -}}

{{- $_ = mergeOverwrite $config (dict "exporters" $v.exporters "extensions" $v.extensions | deepCopy) -}}
{{- $_ = set $config.service "extensions" (keys $config.extensions | sortAlpha) -}}

{{- $metrics := keys $v.exporters -}}
{{- if $v.prometheus.enabled }}{{ $metrics = append $metrics $scraped }}{{ end -}}
{{- if not $metrics }}{{ fail "metrics have nowhere to go: set prometheus.enabled or exporters" }}{{ end -}}
{{- $processors := dict "metrics" "memory_limiter" "logs" "batch/events" -}}
{{- range $signal, $exporters := dict "metrics" $metrics "logs" $v.eventExporters -}}
  {{- if $exporters -}}
    {{- $pipeline := dict "receivers" (list "rdma") "processors" (list (get $processors $signal)) "exporters" (uniq $exporters | sortAlpha) -}}
    {{- $_ = set $config.service.pipelines $signal $pipeline -}}
  {{- end -}}
{{- end -}}

{{- $_ = mergeOverwrite $config (deepCopy $v.extraConfig) -}}
{{- range $v.eventExporters -}}
  {{- if not (hasKey $config.exporters .) }}{{ fail (printf "eventExporters names %q, which is not in exporters" .) }}{{ end -}}
{{- end -}}
{{- if and $v.prometheus.enabled (not (get $config.exporters $scraped).metric_expiration) -}}
  {{- $_ = set (get $config.exporters $scraped) "metric_expiration" (include "rdma.expiration" $config.receivers.rdma) -}}
{{- end -}}
{{- if include "rdma.storageHostPath" . -}}
  {{- /* extraConfig can replace the list of extensions. */ -}}
  {{- $_ = set $config.service "extensions" (append ($config.service.extensions | default list) "file_storage/verdicts" | uniq) -}}
{{- end -}}
{{- include "rdma.boundExporters" $config -}}
{{- toPrettyJson $config -}}
{{- end }}

{{/*
The exporter that Prometheus scrapes. Values that name contrib's exporter, to give it
a setting or to use it in a pipeline, get that one with the same settings. So do values
that choose the receivers or processors of the metrics pipeline, which may then carry
data that only contrib's serves, unless they name prometheus_lite.
*/}}
{{- define "rdma.scrapedExporter" -}}
{{- $extra := .Values.extraConfig | default dict -}}
{{- $named := keys (.Values.exporters | default dict) ($extra.exporters | default dict) -}}
{{- $pipelines := ($extra.service | default dict).pipelines | default dict -}}
{{- range $pipelines -}}
  {{- $named = concat $named ((. | default dict).exporters | default list) -}}
{{- end -}}
{{- $metrics := $pipelines.metrics | default dict -}}
{{- $otherData := and (or $metrics.receivers $metrics.processors) (not (has "prometheus_lite" $named)) -}}
{{ if or (has "prometheus" $named) $otherData }}prometheus{{ else }}prometheus_lite{{ end }}
{{- end }}

{{/*
Gives each exporter that pushes a small queue and a deadline for stopping, where
the user has set none. With an exporter's own defaults, one dead backend fills the
heap until memory_limiter refuses the metrics of every output.
*/}}
{{- define "rdma.boundExporters" -}}
{{- $otlp := list "otlp_grpc" "otlp_http" "otlp" "otlphttp" -}}
{{- $remoteWrite := list "prometheus_remote_write" "prometheusremotewrite" -}}
{{- $pushing := dict -}}
{{- range $id, $exporter := .exporters -}}
  {{- if and (kindIs "map" $exporter) (has (splitList "/" $id | first) (concat $otlp $remoteWrite)) -}}
    {{- $_ := set $pushing $id $exporter -}}
  {{- end -}}
{{- end -}}
{{- /* extraConfig can replace the list of extensions. */ -}}
{{- if $pushing -}}
  {{- $_ := set .service "extensions" (append (.service.extensions | default list) "stop_deadline" | uniq) -}}
  {{- if not (hasKey .extensions "stop_deadline") }}{{ $_ = set .extensions "stop_deadline" dict }}{{ end -}}
{{- end -}}

{{- range $id, $exporter := $pushing -}}
  {{- $client := $exporter -}}
  {{- $own := $exporter.sending_queue | default $exporter.remote_write_queue | default dict -}}
  {{- if has (splitList "/" $id | first) $otlp -}}
    {{- $queue := dict "num_consumers" 1 -}}
    {{- /* A size of the user's own is in the user's own unit. The exporters share 16 MiB. */ -}}
    {{- if not (or $own.queue_size $own.sizer) -}}
      {{- $_ := merge $queue (dict "sizer" "bytes" "queue_size" (div 16777216 (len $pushing))) -}}
    {{- end -}}
    {{- $_ := set $exporter "sending_queue" (mergeOverwrite $queue $own) -}}
  {{- else -}}
    {{- /* This exporter can only count scrapes. */ -}}
    {{- $queue := dict "queue_size" (div 40 (len $pushing) | max 1) -}}
    {{- $_ := set $exporter "remote_write_queue" (mergeOverwrite $queue $own) -}}
    {{- $client = $exporter.http | default $exporter -}}
  {{- end -}}
  {{- /* Without a queue, retries hold up the other outputs. */ -}}
  {{- if ne (toString $own.enabled) "false" -}}
    {{- $_ := set $exporter "retry_on_failure" (mergeOverwrite (dict "max_elapsed_time" "1h") ($exporter.retry_on_failure | default dict)) -}}
  {{- end -}}
  {{- $_ := set $client "middlewares" (append ($client.middlewares | default list) (dict "id" "stop_deadline") | uniq) -}}
{{- end -}}
{{- end }}

{{/* Three of a receiver's intervals, so that one late scrape ends no series. */}}
{{- define "rdma.expiration" -}}
{{- $interval := .collection_interval | default "15s" | toString -}}
{{- if not (regexMatch "^([0-9.]+(ms|s|m|h))+$" $interval) -}}
  {{- fail (printf "collection_interval %q is not a duration such as 30s: correct it, or set prometheus.metricExpiration" $interval) -}}
{{- end -}}
{{ max 45 (mul 3 (include "rdma.seconds" $interval)) }}s
{{- end }}

{{/* The whole seconds of a duration. Helm 3 can work them out only by way of a date. */}}
{{- define "rdma.seconds" -}}
{{- $start := toDate "2006" "2000" -}}
{{ sub (mustDateModify . $start | unixEpoch) (unixEpoch $start) }}
{{- end }}

{{- define "rdma.baseConfig" -}}
receivers:
  rdma:
    {{- if include "rdma.storageHostPath" . }}
    storage: file_storage/verdicts
    {{- end }}
    status_file: {{ include "rdma.statusPath" . }}/status.json
    workloads:
      enabled: {{ .Values.pods.enabled }}
    kubernetes:
      enabled: {{ .Values.pods.enabled }}
      node_name: ${env:K8S_NODE_NAME}
      labels: {{ toJson .Values.pods.labels }}
      pod_tags: {{ toJson .Values.pods.tags }}
    {{- with include "rdma.topologyFile" . }}
    infiniband:
      topology_file: {{ printf "/run/rdma-topology/%s" (base .) | replace "$" "$$" | toJson }}
    {{- end }}
    {{- if .Values.nixl.enabled }}
    nixl:
      directories: {{ list .Values.nixl.hostPath (printf "%s/*" (clean .Values.nixl.hostPath)) | toJson }}
      {{- if .Values.prometheus.enabled }}
      # Long enough for Prometheus to see an agent's first and last values.
      hold_time: {{ max 2 (mul 2 (include "rdma.seconds" .Values.podMonitor.interval)) }}s
      {{- end }}
    {{- end }}
processors:
  memory_limiter:
    check_interval: 15s
    limit_percentage: 80
    spike_limit_percentage: 20
  # The receiver sends an event again if the pipeline refuses it. This processor
  # passes events on at once and returns no error, so that one backend's full
  # queue does not make the other outputs get them twice.
  batch/events:
    timeout: 0s
exporters:
  debug:
    verbosity: normal
  {{- with .Values.prometheus }}
  {{- if .enabled }}
  {{- if eq (int .port) (int $.Values.probePort) }}{{ fail "prometheus.port and probePort must differ" }}{{ end }}
  {{ include "rdma.scrapedExporter" $ }}:
    # The brackets, which IPv6 needs, do no harm to IPv4.
    endpoint: "[{{ .address | default "${env:K8S_NODE_IP}" }}]:{{ .port }}"
    {{- with .metricExpiration }}
    metric_expiration: {{ . }}
    {{- end }}
    without_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]
    {{- if include "rdma.tokenSecret" $ }}
    auth:
      authenticator: bearertokenauth/metrics
    {{- end }}
  {{- end }}
  {{- end }}
extensions:
  health_check:
    endpoint: 127.0.0.1:{{ .Values.probePort }}
  {{- if include "rdma.storageHostPath" . }}
  file_storage/verdicts:
    directory: {{ include "rdma.storageMountPath" . }}
    # With this, a directory that cannot be used does not keep the collector from starting.
    create_directory: true
    recreate: true
    fsync: true
  {{- end }}
  {{- if include "rdma.tokenSecret" . }}
  # This follows changes of the Secret. With an empty token the collector does not start.
  bearertokenauth/metrics:
    filename: /var/run/secrets/otelcol-rdma/token
    wait_for_token_file: true
    retry_on_failure: {enabled: true, max_retries: 1, interval: 1s}
  {{- end }}
service:
  pipelines: {}
  telemetry:
    metrics:
      level: none
{{- end }}
