{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "rdma.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "rdma.labels" . | fromYaml) (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- $rules := .Files.Get "generated-rules.yaml" | fromYaml }}
  {{- range $rules.groups }}
    {{- range .rules }}
      {{- if dig "annotations" "runbook_url" "" . }}
        {{- $page := trimPrefix "docs/" .annotations.runbook_url }}
        {{- $_ := set .annotations "runbook_url" (printf "%s/%s" (trimSuffix "/" $.Values.prometheusRule.docsURL) $page) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}
