.PHONY: rules

generate: rules

rules: ## Generate the Prometheus rules
	$(GO) -C deploy/prometheus run .
