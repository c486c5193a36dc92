//go:build lab

package deploy

import (
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// everything turns on all that the chart has.
const everything = `
pods: {exclusiveMode: true, labels: [team], tags: [experiment], extraOwners: [{apiGroup: ray.io, resources: [rayjobs]}]}
nixl: {enabled: true}
tags: {cluster: east}
deviceTags: [{devices: [mlx5_0], tags: {rail: "0"}}]
receiver: {collection_interval: 30s, health: {expect: [{devices: ["mlx5_[0-7]"], count: 8}]}}
exporters:
  otlp_grpc: {endpoint: "gateway.example.com:4317", auth: {authenticator: bearertokenauth}}
eventExporters: [otlp_grpc]
extensions:
  bearertokenauth: {filename: /secrets/token}
extraConfig: {service: {telemetry: {logs: {level: warn}}}}
volumes: [{name: secrets, secret: {secretName: gateway}}]
volumeMounts: [{name: secrets, mountPath: /secrets}]
env: [{name: GOGC, value: "200"}]
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, docsURL: "https://example.com/rdma/", labels: {release: prometheus}}
imagePullSecrets: [{name: registry}]
podLabels: {team: network}
podAnnotations: {note: "1"}
priorityClassName: system-node-critical
serviceAccount: {annotations: {note: "1"}}
`

// blank is what is left when the entries of each map and list are commented out.
const blank = `{tags: , deviceTags: , receiver: , exporters: , eventExporters: , extensions: , extraConfig: , env: , volumes: ,
securityContext: , podLabels: , podAnnotations: , resources: , tolerations: , pods: {labels: , tags: , extraOwners: }, prometheus: {auth: }, storage: , cables: ,
podMonitor: {enabled: true, labels: }, prometheusRule: {enabled: true, labels: }}`

const verdictsMount = "/var/lib/otelcol-rdma-verdicts"

// The variables that the kubelet sets.
var nodeEnv = harness.Env("K8S_NODE_NAME=012", "K8S_NODE_IP=127.0.0.1")

// manifests are a rendered chart's objects, in YAML, by kind.
type manifests map[string]string

func helmTemplate(t *testing.T, release, values string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	output, err := exec.Command("helm", "template", release, harness.Path(t, chart),
		"--values", write(t, filepath.Join(dir, "image.yaml"), "image: {repository: localhost/otelcol-rdma}"),
		"--values", write(t, filepath.Join(dir, "values.yaml"), values)).CombinedOutput()
	return string(output), err
}

func render(t *testing.T, release, values string) manifests {
	t.Helper()
	output, err := helmTemplate(t, release, values)
	require.NoError(t, err, output)
	m := manifests{}
	for document := range strings.SplitSeq(output, "\n---\n") {
		var meta metav1.TypeMeta
		require.NoError(t, yaml.Unmarshal([]byte(document), &meta))
		m[meta.Kind] = document
	}
	return m
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var object T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &object))
	return object
}

// config returns the collector's configuration, for use outside a pod. The harness's
// directories take the place of the volumes for verdicts and the status file.
func (m manifests) config(t *testing.T) string {
	t.Helper()
	return strings.NewReplacer(verdictsMount, "${env:STATE_DIRECTORY}", statusMount, "${env:RUNTIME_DIRECTORY}").
		Replace(decode[corev1.ConfigMap](t, m["ConfigMap"]).Data["config.yaml"])
}

func TestChartGrantsOnlyWhatEachModeNeeds(t *testing.T) {
	for name, mode := range map[string]struct {
		values       string
		pods         bool
		capabilities []corev1.Capability
		hostPaths    []string
	}{
		"host only":            {"pods: {enabled: false}", false, nil, nil},
		"shared":               {"", true, nil, nil},
		"exclusive":            {"pods: {exclusiveMode: true}", true, []corev1.Capability{"SYS_ADMIN", "SYS_PTRACE"}, nil},
		"open files":           {"pods: {readOpenFiles: true}", true, []corev1.Capability{"DAC_READ_SEARCH", "SYS_PTRACE"}, nil},
		"host with NIXL":       {"{pods: {enabled: false}, nixl: {enabled: true}}", false, []corev1.Capability{"DAC_OVERRIDE"}, []string{"/run/nixl"}},
		"a further capability": {"{pods: {exclusiveMode: true}, securityContext: {capabilities: {add: [NET_ADMIN]}}}", true, []corev1.Capability{"NET_ADMIN", "SYS_ADMIN", "SYS_PTRACE"}, nil},
		"optics and LLDP":      {"cables: {access: network}", true, []corev1.Capability{"NET_ADMIN", "NET_RAW"}, nil},
		"those and exclusive":  {"{cables: {access: network}, pods: {exclusiveMode: true}}", true, []corev1.Capability{"NET_ADMIN", "NET_RAW", "SYS_ADMIN", "SYS_PTRACE"}, nil},
		"blank values":         {blank, true, nil, nil},
		"everything":           {everything, true, []corev1.Capability{"DAC_OVERRIDE", "SYS_ADMIN", "SYS_PTRACE"}, []string{"/run/nixl"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := render(t, "test", mode.values)
			output, valid := harness.Validate(t, m.config(t), nodeEnv)
			assert.True(t, valid, output)

			pod := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec
			assert.Equal(t, mode.pods, pod.HostPID)
			assert.Equal(t, mode.pods, *pod.AutomountServiceAccountToken)
			assert.Equal(t, mode.pods, m["ClusterRole"] != "")
			security := pod.Containers[0].SecurityContext
			assert.Equal(t, &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: mode.capabilities}, security.Capabilities)
			assert.Equal(t, mode.capabilities != nil, *security.RunAsUser == 0)
			assert.Nil(t, security.Privileged)
			var hostPaths []string
			for _, volume := range pod.Volumes {
				if volume.HostPath != nil {
					hostPaths = append(hostPaths, volume.HostPath.Path)
				}
			}
			assert.Equal(t, append([]string{"/var/lib/otelcol-rdma-helm/default/test"}, mode.hostPaths...), hostPaths)
		})
	}
}

func TestChartMakesOnlyTheCollectorPrivilegedForTheKernelsLog(t *testing.T) {
	for _, others := range []string{"", everything} {
		pod := decode[appsv1.DaemonSet](t, render(t, "test", "cables: {access: privileged}\n"+others)["DaemonSet"]).Spec.Template.Spec
		security := pod.Containers[0].SecurityContext
		assert.Equal(t, new(true), security.Privileged)
		assert.Equal(t, new(int64(0)), security.RunAsUser)
		assert.Nil(t, security.AllowPrivilegeEscalation, "the API refuses false for a privileged container")
		assert.Contains(t, pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "rdma-kernel-log", MountPath: "/dev/kmsg", ReadOnly: true})
		device := &corev1.HostPathVolumeSource{Path: "/dev/kmsg", Type: new(corev1.HostPathCharDev)}
		assert.Contains(t, pod.Volumes, corev1.Volume{Name: "rdma-kernel-log", VolumeSource: corev1.VolumeSource{HostPath: device}})
		assert.Nil(t, pod.InitContainers[0].SecurityContext.Privileged)
	}
}

func TestChartGivesItsStoreToTheCollectorsUser(t *testing.T) {
	for values, owner := range map[string]string{
		``:                            "65532:65532",
		`storage: `:                   "65532:65532",
		`pods: {exclusiveMode: true}`: "0:65532",
		`securityContext: {runAsUser: 1000680000, runAsGroup: 7}`: "1000680000:7",
		`extraConfig: {service: {extensions: [health_check]}}`:    "65532:65532",
	} {
		m := render(t, "test", values)
		assert.Equal(t, verdictsMount, assertStoresVerdicts(t, decode[corev1.ConfigMap](t, m["ConfigMap"]).Data["config.yaml"]), values)
		pod := decode[appsv1.DaemonSet](t, m["DaemonSet"]).Spec.Template.Spec
		require.Len(t, pod.InitContainers, 1, values)
		chown := pod.InitContainers[0]
		assert.Equal(t, []string{"chown-storage", owner, "700", verdictsMount}, chown.Args, values)
		assert.Equal(t, &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"CHOWN"}}, chown.SecurityContext.Capabilities, values)
		assert.Subset(t, pod.Containers[0].VolumeMounts, chown.VolumeMounts, values)
	}
}

func TestChartsStoreCanBeMovedOrTurnedOff(t *testing.T) {
	assert.Contains(t, render(t, "other", "storage: {hostPath: /data/rdma/}")["DaemonSet"], `path: "/data/rdma/default/other"`)

	m := render(t, "test", "storage: {enabled: false}")
	assert.NotContains(t, m["DaemonSet"], "hostPath")
	assert.NotContains(t, m["DaemonSet"], "initContainers")
	assert.NotContains(t, m.config(t), "storage")
	output, valid := harness.Validate(t, m.config(t), nodeEnv)
	assert.True(t, valid, output)
}

func TestChartsInitContainerNeverFails(t *testing.T) {
	output, err := exec.Command(harness.Binary(t), "chown-storage", "1:1", "700", filepath.Join(t.TempDir(), "absent")).CombinedOutput()
	require.NoError(t, err)
	assert.Contains(t, string(output), "no such file or directory")
}

func TestChartHoldsNIXLsValuesForTwoScrapes(t *testing.T) {
	for values, want := range map[string]string{
		``: "30s",
		`podMonitor: {enabled: true, interval: 1m}`: "120s",
		`receiver: {nixl: {hold_time: 5m}}`:         "5m",
	} {
		assert.Contains(t, render(t, "test", "nixl: {enabled: true}\n"+values).config(t), `"hold_time": "`+want+`"`, values)
	}
}

func TestChartServesTagsAsTextAndListensOnTwoPorts(t *testing.T) {
	tags := map[string]string{}
	for i, text := range []string{
		"1.10", "012", "1e3", "0x1f", "true", "no", "null", "~", "2025-01-02", "a,b=c", "é\u2028😀",
		"${env:HOME}", "$${env:HOME}", "${file:values.yaml}", "$", "$$", "a${", "$(K8S_NODE_NAME)",
		"{{ .Release.Name }}", "<no value>", `"}, "x": {"`, `\n\`, "a\n---\nkind: Pod", "a: b # c", "*a",
	} {
		tags[fmt.Sprint("tag", i)] = text
	}
	list, err := json.Marshal(tags)
	require.NoError(t, err)
	host := hosttest.New(t)
	host.MLX5("mlx5_0")
	metrics, probes := harness.FreeAddress(t), harness.FreeAddress(t)
	m := render(t, "test", fmt.Sprintf(`
pods: {enabled: false}
receiver: {root_path: %q}
tags: %s
deviceTags: [{devices: [mlx5_0], tags: {rail: "${env:HOME}"}}]
prometheus: {port: %s, auth: {enabled: false}}
probePort: %s`, host.Root, list, port(t, metrics), port(t, probes)))

	collector := harness.Start(t, m.config(t), nodeEnv)
	labels := harness.Scrape(t, metrics, "rdma_port_up").One(t, "rdma_port_up").Attrs
	assert.Subset(t, map[string]string(labels), tags)
	assert.Equal(t, "${env:HOME}", labels["rail"])
	assert.Equal(t, "012", labels["host_name"])

	// The harness turns the collector's own endpoint off, so check that the chart does too.
	assert.Regexp(t, `"telemetry": {\s*"metrics": {\s*"level": "none"`, m.config(t))
	listening := lab.Sh(t, `ss -Hltunp | awk '/pid=%d,/ {print $5}'`, collector.PID())
	assert.ElementsMatch(t, []string{metrics, probes}, strings.Fields(listening))
	_, err = harness.Get("http://" + probes)
	assert.NoError(t, err)
}

func TestChartKeepsSeriesForThreeIntervals(t *testing.T) {
	for values, want := range map[string]string{
		``:                                       "45s",
		`receiver: {collection_interval: 1s}`:    "45s",
		`receiver: {collection_interval: 1m30s}`: "270s",
		`extraConfig: {receivers: {rdma: {collection_interval: 60s}}}`:                      "180s",
		`{receiver: {collection_interval: "${env:A}"}, prometheus: {metricExpiration: 5m}}`: "5m",
	} {
		assert.Contains(t, render(t, "test", values).config(t), `"metric_expiration": "`+want+`"`, values)
	}
}

func TestChartServesWithContribsExporterIfTheValuesMayNeedIt(t *testing.T) {
	for values, want := range map[string]string{
		``: "prometheus_lite",
		`extraConfig: {exporters: {prometheus_lite: {write_timeout: 1m}}}`:                               "prometheus_lite",
		`extraConfig: {exporters: {prometheus: {namespace: east}}}`:                                      "prometheus",
		`exporters: {prometheus: {enable_open_metrics: true}}`:                                           "prometheus",
		`extraConfig: {service: {pipelines: {metrics/b: {receivers: [rdma], exporters: [prometheus]}}}}`: "prometheus",

		`extraConfig: {processors: {cumulative_to_delta: {}},
  service: {pipelines: {metrics: {processors: [cumulative_to_delta]}}}}`: "prometheus",
		`extraConfig: {receivers: {otlp: {protocols: {grpc: {endpoint: "127.0.0.1:4317"}}}},
  service: {pipelines: {metrics: {receivers: [rdma, otlp]}}}}`: "prometheus",
		`extraConfig: {processors: {batch: {}}, exporters: {prometheus_lite: {}},
  service: {pipelines: {metrics: {processors: [batch]}}}}`: "prometheus_lite",
	} {
		config := render(t, "test", values).config(t)
		output, valid := harness.Validate(t, config, nodeEnv)
		assert.True(t, valid, output)
		exporters := decode[map[string]map[string]any](t, config)["exporters"]
		assert.Len(t, exporters, 2, "debug, and one to scrape")
		assert.Subset(t, exporters[want], map[string]any{"metric_expiration": "45s", "without_scope_info": true}, values)
		assert.Contains(t, exporters[want], "auth", values)
	}
}

func TestChartReadsEachJobsNIXLDirectory(t *testing.T) {
	assert.Regexp(t, `"directories": \[\s*"/run/nixl",\s*"/run/nixl/\*"\s*\]`, render(t, "test", "nixl: {enabled: true}").config(t))
}

func TestChartPassesFlagsAfterTheConfiguration(t *testing.T) {
	assert.Contains(t, render(t, "test", `extraArgs: ["--feature-gates=a,b"]`)["DaemonSet"],
		`args: ["--config=/etc/otelcol-rdma/config.yaml","--feature-gates=a,b"]`)
}

func port(t *testing.T, address string) string {
	t.Helper()
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	return port
}

func TestChartRefusesBadValuesByName(t *testing.T) {
	for values, want := range map[string]string{
		`image: {repository: ""}`: "image.repository is required",
		`tags: {version: 1.10}`:   "'/tags/version': got number, want string",
		`tags: {rack: 012}`:       "'/tags/rack': got number, want string",
		`tags: {"${env:A}": a}`:   "${env:A}",
		`tags: {n: a}`:            "propertyName 'false'",
		`tags: {a: "\x85"}`:       "'/tags/a'",
		`storage: {hostPath: a}`:  "'/storage/hostPath'",
		`cables: {access: true}`:  "'/cables/access'",
		`tag: {a: b}`:             "'tag' not allowed",

		`deviceTags: [{devices: [a], tags: {rail: 0}}]`:                   "'/deviceTags/0/tags/rail': got number, want string",
		`receiver: {tags: {a: b}}`:                                        "set tags instead of receiver.tags",
		`receiver: {status_file: /tmp/a}`:                                 "see statusFile.publishOnNode",
		`pods: {enabled: false, exclusiveMode: true}`:                     "pods.exclusiveMode needs pods.enabled",
		`prometheus: {enabled: false}`:                                    "metrics have nowhere to go",
		`{podMonitor: {enabled: true}, prometheus: {address: 127.0.0.1}}`: "scrapes the node's address",
		`receiver: {collection_interval: 60}`:                             `"60" is not a duration`,
		`probePort: 9464`:                                                 "must differ",
		`eventExporters: [otlp_grpc]`:                                     `"otlp_grpc", which is not in exporters`,
		`serviceAccount: {create: false}`:                                 "serviceAccount.name is required",
		`{podMonitor: {enabled: true}, prometheus: {enabled: false}}`:     "podMonitor.enabled needs prometheus.enabled",
	} {
		output, err := helmTemplate(t, "test", values)
		require.Error(t, err, values)
		assert.Contains(t, output, want, values)
	}
}

// Helm drops a key that is left blank, with its default.
func TestChartRendersOrNamesEveryBlankValue(t *testing.T) {
	check := func(values, key string) {
		output, err := helmTemplate(t, "test", values)
		if err != nil {
			assert.Regexp(t, "missing property '"+key+"'|"+key+" is (required|false)|metrics have nowhere to go", output, values)
		}
		assert.NotContains(t, output, "no value", values)
	}
	for key, value := range decode[map[string]any](t, read(t, harness.Path(t, chart+"/values.yaml"))) {
		check(key+":", key)
		section, _ := value.(map[string]any)
		for inner := range section {
			check(fmt.Sprintf("%s: {%s: }", key, inner), inner)
		}
	}
}

func TestChartSendsOnlyEventsToAnExporterInExtraConfig(t *testing.T) {
	config := render(t, "test", yamlBlock(t, "docs/kubernetes.md", "otlp_http/events")).config(t)
	output, valid := harness.Validate(t, config, nodeEnv)
	assert.True(t, valid, output)

	var got struct {
		Service struct {
			Pipelines map[string]struct{ Exporters []string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(config), &got))
	assert.Equal(t, []string{"prometheus_lite"}, got.Service.Pipelines["metrics"].Exporters)
	assert.Equal(t, []string{"otlp_http/events"}, got.Service.Pipelines["logs"].Exporters)
}

func TestChartChangesOnlyTheLinksInTheRules(t *testing.T) {
	var rule struct{ Spec json.RawMessage }
	require.NoError(t, yaml.Unmarshal([]byte(render(t, "test", everything)["PrometheusRule"]), &rule))
	want, err := yaml.YAMLToJSON([]byte(read(t, harness.Path(t, rules))))
	require.NoError(t, err)
	require.Contains(t, string(want), `"runbook_url":"docs/`)
	assert.JSONEq(t, strings.ReplaceAll(string(want), `"runbook_url":"docs/`, `"runbook_url":"https://example.com/rdma/`), string(rule.Spec))
}

func TestChartInstallsUpgradesAndUninstalls(t *testing.T) {
	cluster := lab.StartCluster(t)
	// These stand in for the Prometheus Operator's definitions, and check no field.
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		cluster.Sh(`create /apis/apiextensions.k8s.io/v1/customresourcedefinitions <<<'{
			apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.monitoring.coreos.com},
			spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s}, versions: [{name: v1,
			served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}'
			await 60 api /apis/monitoring.coreos.com/v1/%[2]s`, kind, strings.ToLower(kind)+"s")
	}
	t.Setenv("KUBECONFIG", cluster.Kubeconfig)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	install := fmt.Sprintf("helm upgrade --install rdma %q -n monitoring --create-namespace --set image.repository=localhost/otelcol-rdma", harness.Path(t, chart))
	may := func(verb, group, resource string) bool {
		return cluster.Sh(`create /apis/authorization.k8s.io/v1/subjectaccessreviews <<<'{
			apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, spec: {user: "system:serviceaccount:monitoring:rdma-otelcol-rdma",
			resourceAttributes: {verb: %s, group: "%s", resource: %s}}}' | jq .status.allowed`, verb, group, resource) == "true"
	}

	lab.Sh(t, "helm lint --strict %q --set image.repository=localhost/otelcol-rdma", harness.Path(t, chart))
	assert.Contains(t, lab.Sh(t, "%s", install), "kubectl -n monitoring get secret rdma-otelcol-rdma-metrics -o jsonpath='{.data.token}'")
	harness.Eventually(t, "the grant", func() bool { return may("watch", "", "pods") })
	assert.True(t, may("get", "kubeflow.org", "pytorchjobs"))
	assert.True(t, may("get", "", "pods"), "a LeaderWorkerSet's leader owns its workers")
	assert.False(t, may("list", "kubeflow.org", "pytorchjobs"))
	assert.False(t, may("delete", "", "pods"))
	assert.False(t, may("get", "", "secrets"))
	assert.False(t, may("get", "ray.io", "rayjobs"))

	const secret = "api /api/v1/namespaces/monitoring/secrets/rdma-otelcol-rdma-metrics"
	generated := cluster.Sh("%s | jq -r '.data.token | @base64d'", secret)
	assert.Len(t, generated, 40)

	lab.Sh(t, "%s --values %q", install, write(t, filepath.Join(t.TempDir(), "values.yaml"), everything))
	assert.Equal(t, generated, cluster.Sh("%s | jq -r '.data.token | @base64d'", secret), "an upgrade keeps the token")
	harness.Eventually(t, "the further grant", func() bool { return may("get", "ray.io", "rayjobs") })

	lab.Sh(t, "%s --set cables.access=privileged", install) // The API server has rules for such containers.

	cluster.Sh("%s -X DELETE", secret)
	lab.Sh(t, "%s --set pods.enabled=false", install)
	assert.NotEqual(t, generated, cluster.Sh("%s | jq -r '.data.token | @base64d'", secret), "an upgrade replaces a deleted token")
	harness.Eventually(t, "the grant to end", func() bool { return !may("watch", "", "pods") })

	lab.Sh(t, "helm uninstall rdma -n monitoring")
	assert.Equal(t, "0", cluster.Sh("api /apis/apps/v1/daemonsets | jq '.items | length'"))
}
