{{/* The container's resources, with a memory limit that is enough for maxDevices. */}}
{{- define "rdma.resources" -}}
{{- $resources := .Values.resources | default dict | deepCopy -}}
{{- $limit := include "rdma.memoryLimit" $resources | int -}}
{{- $needed := add 256 .Values.maxDevices -}}
{{- if and .Values.maxDevices $limit (lt $limit $needed) -}}
  {{- $_ := set $resources.limits "memory" (printf "%dMi" $needed) -}}
{{- end -}}
{{- toYaml $resources -}}
{{- end }}

{{/* The memory limit of some resources in whole MiB, or 0 if they have none. */}}
{{- define "rdma.memoryLimit" -}}
{{- $quantity := (.limits | default dict).memory | default 0 | toString -}}
{{- $unit := regexFind "[kKMGT]i?$" $quantity -}}
{{- $bytes := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{ divf (mulf (trimSuffix $unit $quantity) (get $bytes $unit)) 1048576 | int }}
{{- end }}

{{/*
The user's variables, and settings of the Go runtime where the user has none. Go would
otherwise size itself for all of a node's cores. GOMEMLIMIT makes it collect garbage
before memory_limiter refuses metrics, at 60% of the limit.
*/}}
{{- define "rdma.env" -}}
{{- $runtime := dict "GOMAXPROCS" "1" "GOGC" "200" -}}
{{- with include "rdma.resources" . | fromYaml | include "rdma.memoryLimit" | int -}}
  {{- $_ := set $runtime "GOMEMLIMIT" (printf "%dMiB" (div (mul . 60) 100)) -}}
{{- end -}}
{{- $env := .Values.env | default list -}}
{{- range $env }}{{ $runtime = omit $runtime .name }}{{ end -}}
{{- range $name, $value := $runtime }}{{ $env = append $env (dict "name" $name "value" $value) }}{{ end -}}
{{- toYaml $env -}}
{{- end }}
