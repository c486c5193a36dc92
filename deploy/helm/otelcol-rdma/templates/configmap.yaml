apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rdma.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rdma.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "rdma.config" . | nindent 4 }}
