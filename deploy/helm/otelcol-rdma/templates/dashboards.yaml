{{- $dashboards := .Values.dashboards | default dict }}
{{- if $dashboards.enabled }}
{{- /* One ConfigMap each: together they exceed the 256 KiB that `kubectl apply` can record. */}}
{{- range $path, $_ := .Files.Glob "generated-dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rdma.name" $ }}-dashboard-{{ base $path | trimPrefix "rdma-" | trimSuffix ".json" }}
  namespace: {{ $dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- include "rdma.labelsWith" (list $ $dashboards.labels) | nindent 4 }}
  {{- with $dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
