{{- define "rdma.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "rdma.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rdma.ownLabels" -}}
{{ include "rdma.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* An object's labels, given (list $ LABELS). The chart's own win over LABELS, and those over commonLabels. */}}
{{- define "rdma.labelsWith" -}}
{{- $root := first . -}}
{{- merge (include "rdma.ownLabels" $root | fromYaml) (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{- define "rdma.labels" -}}
{{ include "rdma.labelsWith" (list . dict) }}
{{- end }}

{{- define "rdma.serviceAccount" -}}
{{- if .Values.serviceAccount.create -}}
{{ .Values.serviceAccount.name | default (include "rdma.name" .) }}
{{- else -}}
{{ required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end -}}
{{- end }}

{{- define "rdma.image" -}}
{{- with .Values.image -}}
{{ required "image.repository is required: push the image from `make package` to your registry and name it here" .repository }}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end }}

{{/*
The name of the Secret with the token for /metrics, or nothing if none is needed.
Only an explicit false turns the token off: a blank value does not, and neither
does `helm upgrade --reuse-values` from a chart that had no such value.
*/}}
{{- define "rdma.tokenSecret" -}}
{{- $auth := .Values.prometheus.auth | default dict -}}
{{- if and .Values.prometheus.enabled (ne (toString $auth.enabled) "false") -}}
{{ $auth.existingSecret | default (printf "%s-metrics" (include "rdma.name" .)) }}
{{- end -}}
{{- end }}

{{- define "rdma.tokenKey" -}}
{{ (.Values.prometheus.auth | default dict).secretKey | default "token" }}
{{- end }}

{{/*
The node's directory for this release's verdicts, or nothing if they are not stored.
As with the token, only an explicit false turns that off.
*/}}
{{- define "rdma.storageHostPath" -}}
{{- $storage := .Values.storage | default dict -}}
{{- if ne (toString $storage.enabled) "false" -}}
{{ $storage.hostPath | default "/var/lib/otelcol-rdma-helm" | clean }}/{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end -}}
{{- end }}

{{/* Where the containers see that directory. */}}
{{- define "rdma.storageMountPath" -}}
/var/lib/otelcol-rdma-verdicts
{{- end }}

{{/* The directory in which rdmactl looks for the status file, in the pod and on the node. */}}
{{- define "rdma.statusPath" -}}
/run/otelcol-rdma
{{- end }}

{{/* The value of cables.access. A blank one grants nothing. */}}
{{- define "rdma.cableAccess" -}}
{{ (.Values.cables | default dict).access | default "none" }}
{{- end }}

{{/* The container's security context: only what the chosen features need. */}}
{{- define "rdma.securityContext" -}}
{{- $add := list -}}
{{- if .Values.pods.exclusiveMode -}}
  {{- if not .Values.pods.enabled }}{{ fail "pods.exclusiveMode needs pods.enabled" }}{{ end -}}
  {{- $add = concat $add (list "SYS_ADMIN" "SYS_PTRACE") -}}
{{- end -}}
{{- if .Values.pods.readOpenFiles -}}
  {{- if not .Values.pods.enabled }}{{ fail "pods.readOpenFiles needs pods.enabled" }}{{ end -}}
  {{- $add = concat $add (list "DAC_READ_SEARCH" "SYS_PTRACE") -}}
{{- end -}}
{{- if .Values.nixl.enabled -}}
  {{- $add = append $add "DAC_OVERRIDE" -}}
  {{- if .Values.pods.enabled }}{{ $add = append $add "SYS_PTRACE" }}{{ end -}}
{{- end -}}
{{- $cables := include "rdma.cableAccess" . -}}
{{- if ne $cables "none" }}{{ $add = concat $add (list "NET_ADMIN" "NET_RAW") }}{{ end -}}
readOnlyRootFilesystem: true
{{- if eq $cables "privileged" }}
# Only this lifts the device cgroup, which denies /dev/kmsg even where it is mounted.
# It grants every capability, and the API refuses it beside allowPrivilegeEscalation: false.
privileged: true
{{- else }}
allowPrivilegeEscalation: false
{{- end }}
# With SYS_ADMIN, the runtime's profile allows setns and fsopen.
seccompProfile:
  type: RuntimeDefault
capabilities:
  drop: [ALL]
{{- if $add }}
  add: {{ $add | uniq | sortAlpha | toJson }}
# Kubernetes gives added capabilities to root only.
runAsUser: 0
{{- else }}
runAsNonRoot: true
runAsUser: 65532
{{- end }}
runAsGroup: 65532
{{- if has "SYS_PTRACE" $add }}
# The runtime's profile denies a look at processes that run under another profile.
appArmorProfile:
  type: Unconfined
{{- end }}
{{- end }}

{{/* That context under the user's own. A plain merge would replace the list of capabilities. */}}
{{- define "rdma.mergedSecurityContext" -}}
{{- $context := include "rdma.securityContext" . | fromYaml -}}
{{- $needed := $context.capabilities.add -}}
{{- $_ := mergeOverwrite $context (.Values.securityContext | default dict | deepCopy) -}}
{{- if $needed -}}
  {{- $_ = set $context.capabilities "add" (concat $needed ($context.capabilities.add | default list) | uniq | sortAlpha) -}}
{{- end -}}
{{- toYaml $context -}}
{{- end }}

{{/*
An init container that gives a directory of the node to the collector's user. The
kubelet makes the directory for root, and an earlier pod may have run as another user.
It has the collector's profiles and labels, and succeeds even if it cannot change the owner.
*/}}
{{- define "rdma.chownContainer" -}}
{{- $context := include "rdma.mergedSecurityContext" .root | fromYaml -}}
- name: {{ .name }}
  image: {{ include "rdma.image" .root | quote }}
  imagePullPolicy: {{ .root.Values.image.pullPolicy }}
  args: {{ list "chown-storage" (printf "%d:%d" (int $context.runAsUser) (int $context.runAsGroup)) .mode .path | toJson }}
  resources:
    {{- include "rdma.resources" .root | nindent 4 }}
  securityContext:
    {{- pick $context "readOnlyRootFilesystem" "seccompProfile" "seLinuxOptions" | toYaml | nindent 4 }}
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
      add: [CHOWN]
    runAsNonRoot: false
    runAsUser: 0
  volumeMounts:
    - name: {{ .volume }}
      mountPath: {{ .path }}
{{- end }}

{{/* The node's path of the topology file, or nothing. */}}
{{- define "rdma.topologyFile" -}}
{{ (.Values.infiniband | default dict).topologyFile | default "" }}
{{- end }}
