package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// The client uses no proxy, and leaves no connection among a server's descriptors.
var client = http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Get returns the body at a URL. Any status but 200 is an error.
func Get(address string) ([]byte, error) { return GetWithToken("", address) }

// GetWithToken is like [Get], and sends a bearer token unless that is empty.
func GetWithToken(token, address string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", address, response.Status, body)
	}
	return body, err
}

// Scrape reads Prometheus's text format from /metrics at a host:port. It waits
// until that answers with a sample of the named metric, and until the answer has
// stopped growing. The exporter takes in a scrape one resource at a time, so an
// early answer can have a part of it.
func Scrape(tb testing.TB, address, name string, conditions ...string) Points {
	tb.Helper()
	return ScrapeWithToken(tb, "", address, name, conditions...)
}

// ScrapeWithToken is like [Scrape], and sends a bearer token unless that is empty.
func ScrapeWithToken(tb testing.TB, token, address, name string, conditions ...string) Points {
	tb.Helper()
	var points Points
	Eventually(tb, fmt.Sprint(name, conditions, " at ", address), func() bool {
		before := points
		points = nil
		if before != nil {
			time.Sleep(100 * time.Millisecond)
		}
		if text, err := GetWithToken(token, "http://"+address+"/metrics"); err == nil {
			points = ParseText(tb, text)
		}
		hasSample := func(p Points) bool { return len(p.Find(name, conditions...)) > 0 }
		return hasSample(before) && hasSample(points) && len(points) <= len(before)
	})
	return points
}

// ParseText returns the samples in Prometheus's text format.
func ParseText(tb testing.TB, text []byte) Points {
	tb.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	require.NoError(tb, err)
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	require.NoError(tb, err)
	return pointsOf(samples)
}

func pointsOf(samples model.Vector) Points {
	var points Points
	for _, sample := range samples {
		labels := Attrs{}
		for name, value := range sample.Metric {
			labels[string(name)] = string(value)
		}
		name := labels[model.MetricNameLabel]
		delete(labels, model.MetricNameLabel)
		points = append(points, Point{
			Name: name, Attrs: labels, Time: sample.Timestamp.Time(), Value: float64(sample.Value), Int: int64(sample.Value),
		})
	}
	return points
}

// Prometheus is a running Prometheus server.
type Prometheus struct {
	*Process
	// URL is the server's root. OTLP is the endpoint for the otlp_http exporter,
	// and RemoteWrite the one for prometheus_remote_write.
	URL, OTLP, RemoteWrite string
}

// StartPrometheus runs .tools/prometheus, with its OTLP and remote-write
// receivers on, and waits until it is ready. config is the text of its
// prometheus.yml, and may be empty.
func StartPrometheus(tb testing.TB, config string, flags ...string) *Prometheus {
	tb.Helper()
	dir, address := tb.TempDir(), FreeAddress(tb)
	file := filepath.Join(dir, "prometheus.yml")
	require.NoError(tb, os.WriteFile(file, []byte(config), 0o644))
	process := StartProcess(tb, exec.Command(Tool(tb, "prometheus"), append([]string{
		"--config.file", file, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address,
		"--web.enable-otlp-receiver", "--web.enable-remote-write-receiver",
		"--scrape.discovery-reload-interval=100ms", // The first scrape would otherwise wait for 5 s.
	}, flags...)...))
	root := "http://" + address
	process.Await("Prometheus to be ready", func() bool {
		_, err := Get(root + "/-/ready")
		return err == nil
	})
	return &Prometheus{Process: process, URL: root, OTLP: root + "/api/v1/otlp", RemoteWrite: root + "/api/v1/write"}
}

// ScrapeConfig returns a prometheus.yml that only scrapes the host:port targets, every second.
func ScrapeConfig(targets ...string) string {
	list, _ := json.Marshal(targets) // Strings cannot fail.
	return fmt.Sprintf("scrape_configs: [{job_name: rdma, scrape_interval: 1s, static_configs: [{targets: %s}]}]\n", list)
}

// Query evaluates a PromQL expression that gives an instant vector.
func (p *Prometheus) Query(expression string) Points {
	p.tb.Helper()
	body, err := Get(p.URL + "/api/v1/query?query=" + url.QueryEscape(expression))
	require.NoError(p.tb, err)
	var reply struct{ Data struct{ Result model.Vector } }
	require.NoError(p.tb, json.Unmarshal(body, &reply))
	return pointsOf(reply.Data.Result)
}

// WaitQuery repeats Query until it gives at least count series.
func (p *Prometheus) WaitQuery(expression string, count int) Points {
	p.tb.Helper()
	var points Points
	p.Await(fmt.Sprintf("%d series of %s", count, expression), func() bool {
		points = p.Query(expression)
		return len(points) >= count
	})
	return points
}
