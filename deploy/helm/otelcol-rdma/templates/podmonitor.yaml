{{- if .Values.podMonitor.enabled }}
{{- if not .Values.prometheus.enabled }}{{ fail "podMonitor.enabled needs prometheus.enabled" }}{{ end }}
{{- if not (has (.Values.prometheus.address | default "") (list "" "0.0.0.0" "::")) }}
{{- fail "a PodMonitor scrapes the node's address: leave prometheus.address empty, or set it to 0.0.0.0 or ::" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "rdma.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rdma.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "rdma.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      {{- with .Values.podMonitor.scrapeTimeout }}
      {{- if gt (include "rdma.seconds" . | float64) (include "rdma.seconds" $.Values.podMonitor.interval | float64) }}
      {{- fail "podMonitor.scrapeTimeout must not be longer than podMonitor.interval" }}
      {{- end }}
      scrapeTimeout: {{ . }}
      {{- end }}
      {{- if include "rdma.tokenSecret" . }}
      authorization:
        type: Bearer
        credentials:
          name: {{ include "rdma.tokenSecret" . | quote }}
          key: {{ include "rdma.tokenKey" . | quote }}
      {{- end }}
      # The collector's own job and instance labels tell workloads apart.
      honorLabels: true
      relabelings:
        # These name the collector's pod, so every rollout would start new series.
        - {action: labeldrop, regex: container|endpoint|namespace|pod}
        # So that `up` has the labels of the node's other series.
        - {action: replace, targetLabel: job, replacement: rdma}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        {{- with .Values.podMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
