apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "rdma.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rdma.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "rdma.selector" . | nindent 6 }}
  updateStrategy:
    {{- toYaml .Values.updateStrategy | nindent 4 }}
  template:
    metadata:
      labels:
        {{- merge (include "rdma.selector" . | fromYaml) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "rdma.config" . | sha256sum)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      # In the node's namespaces, the container's own /sys and /proc show the
      # node's devices and processes, so neither is mounted from the host.
      hostNetwork: true
      hostPID: {{ .Values.pods.enabled }}
      dnsPolicy: ClusterFirstWithHostNet
      enableServiceLinks: false
      serviceAccountName: {{ include "rdma.serviceAccount" . | quote }}
      automountServiceAccountToken: {{ .Values.pods.enabled }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- $statusOnNode := (.Values.statusFile | default dict).publishOnNode }}
      {{- if or (include "rdma.storageHostPath" .) $statusOnNode }}
      initContainers:
        {{- if include "rdma.storageHostPath" . }}
        {{- include "rdma.chownContainer" (dict "root" . "name" "chown-storage" "volume" "rdma-verdicts" "mode" "700" "path" (include "rdma.storageMountPath" .)) | nindent 8 }}
        {{- end }}
        {{- if $statusOnNode }}
        {{- include "rdma.chownContainer" (dict "root" . "name" "chown-status" "volume" "rdma-status" "mode" "755" "path" (include "rdma.statusPath" .)) | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - name: collector
          image: {{ include "rdma.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ prepend (.Values.extraArgs | default list) "--config=/etc/otelcol-rdma/config.yaml" | toJson }}
          env:
            - name: K8S_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: K8S_NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            {{- include "rdma.env" . | nindent 12 }}
          {{- with .Values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- if .Values.prometheus.enabled }}
          ports:
            - name: metrics
              containerPort: {{ .Values.prometheus.port }}
          {{- end }}
          {{- $probe := dict "host" "127.0.0.1" "port" .Values.probePort "path" "/" | toJson }}
          startupProbe:
            httpGet: {{ $probe }}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {{ $probe }}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {{ $probe }}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- include "rdma.resources" . | nindent 12 }}
          securityContext:
            {{- include "rdma.mergedSecurityContext" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/otelcol-rdma
              readOnly: true
            - name: rdma-status
              mountPath: {{ include "rdma.statusPath" . }}
            {{- if include "rdma.tokenSecret" . }}
            - name: metrics-token
              mountPath: /var/run/secrets/otelcol-rdma
              readOnly: true
            {{- end }}
            {{- if include "rdma.storageHostPath" . }}
            - name: rdma-verdicts
              mountPath: {{ include "rdma.storageMountPath" . }}
            {{- end }}
            {{- if .Values.nixl.enabled }}
            # Writable, because the reader moves each ring's read position.
            - name: nixl
              mountPath: {{ .Values.nixl.hostPath | quote }}
              mountPropagation: HostToContainer
            {{- end }}
            {{- if eq (include "rdma.cableAccess" .) "privileged" }}
            - name: rdma-kernel-log
              mountPath: /dev/kmsg
              readOnly: true
            {{- end }}
            {{- if include "rdma.topologyFile" . }}
            - name: rdma-topology
              mountPath: /run/rdma-topology
              readOnly: true
              mountPropagation: HostToContainer
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "rdma.name" . }}
        - name: rdma-status
          {{- if $statusOnNode }}
          hostPath:
            path: {{ include "rdma.statusPath" . }}
            type: DirectoryOrCreate
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if include "rdma.tokenSecret" . }}
        - name: metrics-token
          secret:
            secretName: {{ include "rdma.tokenSecret" . | quote }}
            items:
              - {key: {{ include "rdma.tokenKey" . | quote }}, path: token}
        {{- end }}
        {{- with include "rdma.storageHostPath" . }}
        - name: rdma-verdicts
          hostPath:
            path: {{ quote . }}
            type: DirectoryOrCreate
        {{- end }}
        {{- if .Values.nixl.enabled }}
        - name: nixl
          hostPath:
            path: {{ .Values.nixl.hostPath | quote }}
            type: DirectoryOrCreate
        {{- end }}
        {{- if eq (include "rdma.cableAccess" .) "privileged" }}
        - name: rdma-kernel-log
          hostPath:
            path: /dev/kmsg
            type: CharDevice
        {{- end }}
        {{- with include "rdma.topologyFile" . }}
        - name: rdma-topology
          hostPath:
            path: {{ dir . | quote }}
            type: DirectoryOrCreate
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
