.PHONY: dashboards lint-dashboards

generate: dashboards
lint: lint-dashboards

dashboards: ## Generate the Grafana dashboards
	$(GO) -C deploy/grafana run .

lint-dashboards: $(TOOLS)/golangci-lint
	cd deploy/grafana && $(TOOLS)/golangci-lint run
	$(GO) -C deploy/grafana test .
