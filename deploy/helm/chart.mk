CHART_RULES := deploy/helm/otelcol-rdma/generated-rules.yaml

.PHONY: chart-rules

generate: chart-rules

# Helm reads no file outside a chart, and a Go module holds no symbolic link.
# A test fails when this copy is stale.
chart-rules: deploy/prometheus/rules.yaml
	{ echo '# Generated from $< by `make generate`. DO NOT EDIT.'; cat $<; } >$(CHART_RULES)
