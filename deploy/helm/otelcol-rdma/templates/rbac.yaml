{{- if and .Values.rbac.create .Values.pods.enabled }}
{{- /* These have no namespace, so their name holds the release's. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "rdma.name" .) | quote }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "rdma.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # The chain from a pod to its top owner. A LeaderWorkerSet's has the leader pod in it.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs, pytorchjobs], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
  {{- range .Values.pods.extraOwners }}
  - {apiGroups: [{{ toJson .apiGroup }}], resources: {{ toJson .resources }}, verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "rdma.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "rdma.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
