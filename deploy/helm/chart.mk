CHART_RULES := deploy/helm/otelcol-rdma/generated-rules.yaml
CHART_DASHBOARDS := deploy/helm/otelcol-rdma/generated-dashboards

.PHONY: chart-rules chart-dashboards

generate: chart-rules chart-dashboards

# Helm reads no file outside a chart, and a Go module holds no symbolic link.
# A test fails when this copy is stale.
chart-rules: deploy/prometheus/rules.yaml rules
	{ echo '# Generated from $< by `make generate`. DO NOT EDIT.'; cat $<; } >$(CHART_RULES)

chart-dashboards: dashboards
	rm -rf $(CHART_DASHBOARDS) && cp -R deploy/grafana/dashboards $(CHART_DASHBOARDS)
