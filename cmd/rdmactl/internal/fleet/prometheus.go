// Package fleet asks Prometheus what the shipped rules have found. It decides nothing itself.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

// Prometheus is a server that runs the shipped rules.
type Prometheus struct {
	api v1.API
	// name is the server's address, without a password.
	name string
}

// Open makes no request yet. configFile may be empty, or have the HTTP settings that promtool takes.
func Open(address, configFile string) (*Prometheus, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("give --prometheus or RDMACTL_PROMETHEUS an address such as http://prometheus:9090")
	}
	settings := &config.DefaultHTTPClientConfig
	if configFile != "" {
		settings, _, err = config.LoadHTTPConfigFile(configFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", configFile, err)
		}
	}
	transport, err := config.NewRoundTripperFromConfig(*settings, "rdmactl")
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", configFile, err)
	}
	client, err := api.NewClient(api.Config{Address: address, RoundTripper: refusals{transport}})
	if err != nil {
		return nil, err
	}
	return &Prometheus{api: v1.NewAPI(client), name: parsed.Redacted()}, nil
}

var errRefused = errors.New("refused")

// refusals turns the statuses of a refusal into errRefused. The client reports them only as text.
type refusals struct{ next http.RoundTripper }

func (r refusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return response, err
	}
	return nil, errors.Join(errRefused, response.Body.Close())
}

// questions maps each query to where its answer goes. An instant vector arrives as series of one sample.
type questions map[string]*model.Matrix

// ask runs the queries side by side. It fails unless every answer is whole.
func (p *Prometheus) ask(ctx context.Context, at time.Time, all questions) error {
	group, ctx := errgroup.WithContext(ctx)
	for query, answer := range all {
		group.Go(func() error {
			value, warnings, _, err := p.api.Query(ctx, query, at)
			if err != nil {
				return p.explain(err)
			}
			if len(warnings) > 0 {
				return fmt.Errorf("the Prometheus at %s gave only a partial answer: %s", p.name, warnings[0])
			}
			*answer = asMatrix(value)
			return nil
		})
	}
	return group.Wait()
}

func (p *Prometheus) explain(err error) error {
	var unreachable *url.Error
	switch {
	case errors.Is(err, errRefused):
		return fmt.Errorf("the Prometheus at %s refuses access; check the token or password in --http-config-file", p.name)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the Prometheus at %s did not answer in time", p.name)
	case errors.As(err, &unreachable):
		return fmt.Errorf("cannot reach the Prometheus at %s: %w", p.name, unreachable.Err)
	default:
		return fmt.Errorf("the server at %s did not answer a Prometheus query: %w", p.name, err)
	}
}

func asMatrix(value model.Value) model.Matrix {
	matrix, _ := value.(model.Matrix)
	vector, _ := value.(model.Vector)
	for _, s := range vector {
		matrix = append(matrix, &model.SampleStream{Metric: s.Metric, Values: []model.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}})
	}
	return matrix
}

// rulesRun has the time of each run of the rules.
const rulesRun = "rdma:rules_run:timestamp_seconds"

// clock is the pace of the rules.
type clock struct {
	// now is the server's time. The rules' last run may have been up to a step earlier.
	now  time.Time
	step time.Duration
	// hosts is how many hosts the rules know.
	hosts int
}

// gap is how long a recorded series must be absent to have ended. It allows for one missed run.
func (c clock) gap() time.Duration { return c.step * 5 / 2 }

// begin makes sure that the rules run and have hosts to judge, so that an empty answer means that nothing is wrong.
func (p *Prometheus) begin(ctx context.Context) (clock, error) {
	var rules, runs, hosts model.Matrix
	err := p.ask(ctx, time.Time{}, questions{
		rulesRun: &rules, rulesRun + "[10m]": &runs, "count(rdma:host_last_report:timestamp_seconds)": &hosts,
	})
	switch {
	case err != nil:
		return clock{}, err
	case len(rules) == 0 || len(runs) == 0:
		return clock{}, fmt.Errorf("the Prometheus at %s does not run this release's rules.yaml; add it to rule_files, or wait a minute if you just have", p.name)
	case len(hosts) == 0:
		return clock{}, fmt.Errorf("no host has reported RDMA metrics to the Prometheus at %s within a day", p.name)
	}
	c := clock{now: rules[0].Values[0].Timestamp.Time(), step: time.Minute, hosts: int(value(hosts[0]))}
	if samples := runs[0].Values; len(samples) > 1 {
		c.step = samples[len(samples)-1].Timestamp.Sub(samples[0].Timestamp) / time.Duration(len(samples)-1)
	}
	return c, nil
}

// Span is a stretch of time. To is zero while it lasts.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero"`
}

func (s Span) overlaps(other Span) bool {
	return (s.To.IsZero() || !other.From.After(s.To)) && (other.To.IsZero() || !s.From.After(other.To))
}

// episode is a span in which a recorded series was present, with its highest value.
type episode struct {
	Span
	peak float64
}

// episodes splits a recorded series wherever the rules have run twice without it.
func (c clock) episodes(s *model.SampleStream) (all []episode) {
	for _, sample := range s.Values {
		t := sample.Timestamp.Time()
		if len(all) == 0 || t.Sub(all[len(all)-1].To) > c.gap() {
			all = append(all, episode{Span: Span{From: t}})
		}
		last := &all[len(all)-1]
		last.To, last.peak = t, max(last.peak, float64(sample.Value))
	}
	if len(all) > 0 && c.now.Sub(all[len(all)-1].To) <= c.gap() {
		all[len(all)-1].To = time.Time{}
	}
	return all
}

func label(s *model.SampleStream, name model.LabelName) string { return string(s.Metric[name]) }

// value returns a series' last value.
func value(s *model.SampleStream) float64 { return float64(s.Values[len(s.Values)-1].Value) }

// over returns a range such as "[1d]".
func over(d time.Duration) string { return "[" + model.Duration(d).String() + "]" }

// onHosts returns the matcher for some hosts.
func onHosts(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return fmt.Sprintf("host_name=~%q", strings.Join(quoted, "|"))
}
