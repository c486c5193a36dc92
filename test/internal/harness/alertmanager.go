package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Notification is a message that Alertmanager has sent.
type Notification struct{ Receiver, Title, Text string }

// Alertmanager is a running Alertmanager, and the chat that it writes to.
type Alertmanager struct {
	*Process
	// Alerting is the section of prometheus.yml that sends alerts here.
	Alerting string
	URL      string

	mu   sync.Mutex
	sent []Notification
}

// StartAlertmanager runs Debian's Alertmanager with the shipped configuration, and its own group_wait.
func StartAlertmanager(tb testing.TB, groupWait time.Duration) *Alertmanager {
	tb.Helper()
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		missing(tb, "run test/lab/install, for prometheus-alertmanager")
	}
	dir, address := tb.TempDir(), FreeAddress(tb)
	a := &Alertmanager{
		Alerting: fmt.Sprintf("alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}\n", address),
		URL:      "http://" + address,
	}
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Attachments [1]Notification }
		assert.NoError(tb, json.NewDecoder(r.Body).Decode(&message))
		message.Attachments[0].Receiver = strings.TrimPrefix(r.URL.Path, "/")
		a.mu.Lock()
		defer a.mu.Unlock()
		a.sent = append(a.sent, message.Attachments[0])
	}))
	tb.Cleanup(chat.Close)

	shipped, err := os.ReadFile(Path(tb, "deploy/alertmanager/alertmanager.yaml"))
	require.NoError(tb, err)
	for _, name := range regexp.MustCompile(`/etc/alertmanager/(\S+)\.url`).FindAllStringSubmatch(string(shipped), -1) {
		require.NoError(tb, os.WriteFile(filepath.Join(dir, name[1]+".url"), []byte(chat.URL+"/"+name[1]), 0o644))
	}
	config := strings.ReplaceAll(string(shipped), "/etc/alertmanager", dir)
	config = regexp.MustCompile(`group_wait: \S+`).ReplaceAllString(config, fmt.Sprintf("group_wait: %dms", groupWait.Milliseconds()))
	file := filepath.Join(dir, "alertmanager.yaml")
	require.NoError(tb, os.WriteFile(file, []byte(config), 0o644))

	a.Process = StartProcess(tb, exec.Command(program,
		"--config.file", file, "--storage.path", dir, "--web.listen-address", address, "--cluster.listen-address="))
	a.Await("Alertmanager to be ready", func() bool {
		_, err := Get(a.URL + "/-/ready")
		return err == nil
	})
	return a
}

// Sent returns the notifications so far about a cluster.
func (a *Alertmanager) Sent(cluster string) (found []Notification) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, n := range a.sent {
		if strings.Contains(n.Title, " in "+cluster+":") {
			found = append(found, n)
		}
	}
	return found
}
