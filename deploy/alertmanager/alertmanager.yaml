# Routes the RDMA alerts by their scope. Put the address of a Slack webhook into each
# file below, or give the receivers other integrations.

route:
  receiver: rdma-tickets # the scope `port`, and gaps in the monitoring
  group_by: [cluster, alertname]
  group_wait: 75s # more than one evaluation of the rules, so that links that fall together arrive together
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # Each incident is a notification of its own.
    - matchers: ['rdma_fault_scope="fabric"']
      receiver: rdma-fabric
      group_by: [cluster, alertname, rdma_neighbor_name, rdma_neighbor_chassis_id, k8s_namespace_name, job_name]
    # Where no far end is known, a dead switch shows as many links. They make one notification.
    - matchers: ['rdma_fault_scope="node"']
      receiver: rdma-nodes
    # An older collector sends no scope.
    - matchers: ['severity="critical"']
      receiver: rdma-nodes

receivers:
  - name: rdma-fabric
    slack_configs:
      - &message
        api_url_file: /etc/alertmanager/rdma-fabric.url
        send_resolved: true
        # Tenants and switches choose some of the names, so Slack's markup is escaped.
        title: >-
          {{ .Status | toUpper }}{{ with .GroupLabels.cluster }} in {{ . }}{{ end }}:
          {{ if eq (len .Alerts) 1 }}{{ .CommonAnnotations.summary | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}
          {{- else }}{{ .GroupLabels.alertname }}, {{ len .Alerts.Firing }} firing and {{ len .Alerts.Resolved }} resolved{{ end }}
        fallback: "{{ .Status | toUpper }}: {{ .GroupLabels.alertname }}"
        mrkdwn_in: [pretext]
        # Up to three firing alerts are described in full. Otherwise each has one line.
        text: |-
          {{- $text := "" }}
          {{- if eq (len .Alerts) 1 }}{{ $text = .CommonAnnotations.description }}
          {{- else }}
            {{- range $i, $alert := .Alerts.Firing }}
              {{- if lt $i 20 }}{{ $text = print $text $alert.Annotations.summary "\n" }}{{ end }}
              {{- if le (len $.Alerts.Firing) 3 }}{{ $text = print $text $alert.Annotations.description "\n\n" }}{{ end }}
              {{- if eq $i 20 }}{{ $text = print $text "`rdmactl fleet` lists the rest.\n" }}{{ end }}
            {{- end }}
            {{- range $i, $alert := .Alerts.Resolved }}
              {{- if lt $i 20 }}{{ $text = print $text "Resolved: " $alert.Annotations.summary "\n" }}{{ end }}
            {{- end }}
          {{- end }}
          {{- $text | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}
  - name: rdma-nodes
    slack_configs:
      - <<: *message
        api_url_file: /etc/alertmanager/rdma-nodes.url
  - name: rdma-tickets
    slack_configs:
      - <<: *message
        api_url_file: /etc/alertmanager/rdma-tickets.url
