{{- $name := include "rdma.tokenSecret" . }}
{{- if and $name (not (.Values.prometheus.auth | default dict).existingSecret) }}
{{- $key := include "rdma.tokenKey" . }}
{{- /* An upgrade keeps the token. `helm template` cannot look it up, and makes a new one each time. */}}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" $key "" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rdma.labels" . | nindent 4 }}
data:
  {{ quote $key }}: {{ $kept | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
