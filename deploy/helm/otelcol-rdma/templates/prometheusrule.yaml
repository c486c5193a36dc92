{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "rdma.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rdma.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  {{- $rules := .Files.Get "generated-rules.yaml" | fromYaml }}
  {{- $changes := .Values.prometheusRule.alerts | default dict }}
  {{- $alerts := list }}
  {{- range $rules.groups }}
    {{- $kept := list }}
    {{- range .rules }}
      {{- if dig "annotations" "runbook_url" "" . }}
        {{- $page := trimPrefix "docs/" .annotations.runbook_url }}
        {{- $_ := set .annotations "runbook_url" (printf "%s/%s" (trimSuffix "/" $.Values.prometheusRule.docsURL) $page) }}
      {{- end }}
      {{- $change := get $changes (.alert | default "") | default dict }}
      {{- /* Recording rules get no labels, because other rules match on theirs. */}}
      {{- if .alert }}
        {{- $alerts = append $alerts .alert }}
        {{- $_ := set . "labels" (merge dict ($change.labels | default dict) .labels ($.Values.prometheusRule.alertLabels | default dict)) }}
        {{- if $change.for }}{{ $_ = set . "for" $change.for }}{{ end }}
      {{- end }}
      {{- if ne (toString $change.enabled) "false" }}{{ $kept = append $kept . }}{{ end }}
    {{- end }}
    {{- $_ := set . "rules" $kept }}
  {{- end }}
  {{- range keys $changes }}
    {{- if not (has . $alerts) }}
      {{- fail (printf "prometheusRule.alerts names %q, which is not one of %s" . (join ", " $alerts)) }}
    {{- end }}
  {{- end }}
  {{- toYaml $rules | nindent 2 }}
{{- end }}
