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

{{- range $key, $instead := dict "tags" "tags" "device_tags" "deviceTags" -}}
  {{- if hasKey $v.receiver $key }}{{ fail (printf "set %s instead of receiver.%s" $instead $key) }}{{ end -}}
{{- end -}}
{{- /* The collector expands ${...} in every string, and reads $$ as $. */ -}}
{{- $literal := dict "tags" $v.tags "device_tags" $v.deviceTags | toJson | replace "$" "$$" | fromJson -}}
{{- $_ := mergeOverwrite $config.receivers.rdma (deepCopy $v.receiver) $literal -}}

{{- $_ = mergeOverwrite $config (dict "exporters" $v.exporters "extensions" $v.extensions | deepCopy) -}}
{{- $_ = set $config.service "extensions" (keys $config.extensions | sortAlpha) -}}

{{- $metrics := keys $v.exporters -}}
{{- if $v.prometheus.enabled }}{{ $metrics = append $metrics "prometheus" }}{{ end -}}
{{- if not $metrics }}{{ fail "metrics have nowhere to go: set prometheus.enabled or exporters" }}{{ end -}}
{{- range $signal, $exporters := dict "metrics" $metrics "logs" $v.eventExporters -}}
  {{- if $exporters -}}
    {{- $pipeline := dict "receivers" (list "rdma") "processors" (list "memory_limiter") "exporters" (uniq $exporters | sortAlpha) -}}
    {{- $_ = set $config.service.pipelines $signal $pipeline -}}
  {{- end -}}
{{- end -}}

{{- $_ = mergeOverwrite $config (deepCopy $v.extraConfig) -}}
{{- range $v.eventExporters -}}
  {{- if not (hasKey $config.exporters .) }}{{ fail (printf "eventExporters names %q, which is not in exporters" .) }}{{ end -}}
{{- end -}}
{{- if and $v.prometheus.enabled (not $config.exporters.prometheus.metric_expiration) -}}
  {{- $_ = set $config.exporters.prometheus "metric_expiration" (include "rdma.expiration" $config.receivers.rdma) -}}
{{- end -}}
{{- toPrettyJson $config -}}
{{- end }}

{{/* Three of a receiver's intervals, so that one late scrape ends no series. */}}
{{- define "rdma.expiration" -}}
{{- $interval := .collection_interval | default "15s" | toString -}}
{{- if not (regexMatch "^([0-9.]+(ms|s|m|h))+$" $interval) -}}
  {{- fail (printf "collection_interval %q is not a duration such as 30s: correct it, or set prometheus.metricExpiration" $interval) -}}
{{- end -}}
{{- /* Helm 3 can do arithmetic on a duration only by way of a date. */ -}}
{{- $start := toDate "2006" "2000" -}}
{{- $seconds := sub (mustDateModify $interval $start | unixEpoch) (unixEpoch $start) -}}
{{ max 45 (mul 3 $seconds) }}s
{{- end }}

{{- define "rdma.baseConfig" -}}
receivers:
  rdma:
    workloads:
      enabled: {{ .Values.pods.enabled }}
    kubernetes:
      enabled: {{ .Values.pods.enabled }}
      node_name: ${env:K8S_NODE_NAME}
      labels: {{ toJson .Values.pods.labels }}
      pod_tags: {{ toJson .Values.pods.tags }}
    {{- if .Values.nixl.enabled }}
    nixl:
      directories: {{ list .Values.nixl.hostPath (printf "%s/*" (clean .Values.nixl.hostPath)) | toJson }}
    {{- end }}
processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
exporters:
  debug:
    verbosity: normal
  {{- with .Values.prometheus }}
  {{- if .enabled }}
  {{- if eq (int .port) (int $.Values.probePort) }}{{ fail "prometheus.port and probePort must differ" }}{{ end }}
  prometheus:
    # The brackets, which IPv6 needs, do no harm to IPv4.
    endpoint: "[{{ .address | default "${env:K8S_NODE_IP}" }}]:{{ .port }}"
    {{- with .metricExpiration }}
    metric_expiration: {{ . }}
    {{- end }}
    without_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]
  {{- end }}
  {{- end }}
extensions:
  health_check:
    endpoint: 127.0.0.1:{{ .Values.probePort }}
service:
  pipelines: {}
  telemetry:
    metrics:
      level: none
{{- end }}
