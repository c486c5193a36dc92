package fleet

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	emptyAnswer = `{"status": "success", "data": {"resultType": "vector", "result": []}`
	oneSeries   = `{"status": "success", "data": {"resultType": "vector", "result": [{"metric": {}, "value": [1000, "1"]}]}}`
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// withoutHosts answers as a server does that runs the rules on no data.
func withoutHosts(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.FormValue("query"), rulesRun) {
		fmt.Fprint(w, oneSeries)
	} else {
		fmt.Fprint(w, emptyAnswer+"}")
	}
}

func TestNoBadServerPassesForAHealthyFleet(t *testing.T) {
	says := func(code int, body string) *httptest.Server {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, code) })
	}
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for want, server := range map[string]*httptest.Server{
		"cannot reach the Prometheus at":                 hangsUp,
		"refuses access; check the token":                says(http.StatusUnauthorized, "no"),
		"gave only a partial answer: a store is down":    says(http.StatusOK, emptyAnswer+`, "warnings": ["a store is down"]}`),
		"does not run this release's rules.yaml":         says(http.StatusOK, emptyAnswer+"}"),
		"did not answer a Prometheus query: bad_respons": says(http.StatusOK, "<html>Log in</html>"),
		"no host has reported":                           serve(t, withoutHosts),
	} {
		p, err := Open(strings.Replace(server.URL, "//", "//me:secret@", 1), "")
		require.NoError(t, err)
		_, ofFleet := p.Overview(t.Context(), time.Hour)
		_, ofJob := p.Jobs(t.Context(), "4711", time.Hour)
		_, ofCables := p.Cables(t.Context(), time.Hour)
		for _, err := range []error{ofFleet, ofJob, ofCables} {
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestTokenComesFromTheConfigFile(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer abc", r.Header.Get("Authorization"))
		withoutHosts(w, r)
	})
	for _, text := range []string{"authorization:\n  credentials: abc\n", "\uFEFFauthorization:\r\n  credentials: abc"} {
		file := filepath.Join(t.TempDir(), "http.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		p, err := Open(server.URL, file)
		require.NoError(t, err)
		_, err = p.Overview(t.Context(), time.Hour)
		require.ErrorContains(t, err, "no host has reported")
	}
}

func TestAddressMustBeAURL(t *testing.T) {
	for _, address := range []string{"", "prometheus:9090", "ftp://prometheus", "http://"} {
		_, err := Open(address, "")
		assert.ErrorContains(t, err, "an address such as", address)
	}
}

func TestEpisodesOutlastOneMissedRun(t *testing.T) {
	minute := func(n int64) time.Time { return time.Unix(60*n, 0) }
	var s model.SampleStream
	for _, n := range []int64{1, 2, 4, 10, 11} {
		s.Values = append(s.Values, model.SamplePair{Timestamp: model.TimeFromUnix(60 * n), Value: model.SampleValue(n)})
	}
	c := clock{now: minute(12), step: time.Minute}
	assert.Equal(t, []episode{{Span{minute(1), minute(4)}, 4}, {Span{From: minute(10)}, 11}}, c.episodes(&s))
}

func TestSwitchesThatShareANameKeepTheirOwnJobs(t *testing.T) {
	const name = "Quantum-2 Mellanox Technologies"
	series := func(guid, job model.LabelValue) *model.SampleStream {
		return &model.SampleStream{
			Metric: model.Metric{"incident": "switch", "rdma_neighbor_name": name, "rdma_neighbor_chassis_id": guid, "job_name": job},
			Values: []model.SamplePair{{Value: 3}},
		}
	}
	h := history{incidents: model.Matrix{series("0xa", "")}, jobs: model.Matrix{series("0xa", "1"), series("0xb", "2")}}
	incidents := h.list(clock{now: time.Unix(0, 0), step: time.Minute})
	require.Len(t, incidents, 1)
	assert.Equal(t, name+" 0xa", incidents[0].Switch)
	assert.Equal(t, []JobID{{Name: "1"}}, incidents[0].Jobs)
}

func TestACableOfAHostThatIsOffHasItsFarEnd(t *testing.T) {
	const port = `"host_name": "off", "rdma_device_name": "d", "rdma_port_number": "1"`
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer := func(labels string, value int) {
			fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "vector", "result": [{"metric": {%s}, "value": [9000, "%d"]}]}}`, labels, value)
		}
		switch query := r.FormValue("query"); {
		case strings.Contains(query, "rdma:host_last_report"):
			answer(`"host_name": "off"`, 1000)
		case strings.Contains(query, "rdma:cable_falls"):
			answer(port, 2)
		case strings.Contains(query, `rdma_port_neighbor_info{host_name="off"} @ 1000.`):
			answer(port+`, "rdma_neighbor_name": "leaf-07"`, 1)
		case strings.Contains(query, rulesRun):
			fmt.Fprint(w, oneSeries)
		default:
			fmt.Fprint(w, emptyAnswer+"}")
		}
	})
	p, err := Open(server.URL, "")
	require.NoError(t, err)
	bad, err := p.Cables(t.Context(), 24*time.Hour)
	require.NoError(t, err)
	assert.Equal(t, []Cable{{Port: Port{Host: "off", Device: "d", Number: 1}, Switch: "leaf-07", Falls: 2}}, bad.Cables)
}

func TestNamesInCSVStayText(t *testing.T) {
	for name, want := range map[string]string{
		"leaf-07": "leaf-07", "17": "17", `a,"b"`: `a,"b"`,
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "0042": "'0042", "1/3": "'1/3", "1e5": "'1e5",
		"dec01": "'dec01", "Sept-2": "'Sept-2", "TRUE": "'TRUE", "(5)": "'(5)", "#N/A": "'#N/A",
	} {
		var text strings.Builder
		require.NoError(t, WriteCSV(&text, []Cable{{Switch: name}}))
		rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, want, rows[1][4])
	}
}
