//go:build lab && linux

package monitoring_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

func TestNotificationDescribesANewAlertBesideAResolvedOne(t *testing.T) {
	alertmanager := harness.StartAlertmanager(t, 2*time.Second)
	alert := func(device string, ends time.Duration) string {
		return fmt.Sprintf(`{"labels": {"alertname": "RDMAPortDown", "cluster": "east", "rdma_device_name": %[1]q}, "endsAt": %[2]q,
			"annotations": {"summary": "%[1]s is down.", "description": "Used by <!channel>."}}`, device, time.Now().Add(ends).Format(time.RFC3339))
	}
	body := "[" + alert("mlx5_5", time.Hour) + "," + alert("mlx5_3", -time.Second) + "]"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, alertmanager.URL+"/api/v2/alerts", strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	n := site{t: t, cluster: "east", alertmanager: alertmanager}.notified()
	assert.Equal(t, "FIRING in east: RDMAPortDown, 1 firing and 1 resolved", n.Title)
	assert.Equal(t, "mlx5_5 is down.\nUsed by &lt;!channel&gt;.\n\nResolved: mlx5_3 is down.\n", n.Text)
}
