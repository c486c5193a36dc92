package receiver

import (
	"cmp"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-rdma/rdmareceiver/internal/analyze/health"
	"github.com/otel-rdma/rdmareceiver/internal/confnorm"
	"github.com/otel-rdma/rdmareceiver/internal/emit"
	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/machine"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/source/kube"
	"github.com/otel-rdma/rdmareceiver/internal/source/usage"
	"github.com/otel-rdma/rdmareceiver/internal/sources"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

// Config is the receiver's configuration. docs/configuration.md describes each key.
type Config struct {
	scraperhelper.ControllerConfig `mapstructure:",squash"`

	// Storage names a storage extension that keeps verdicts across restarts.
	Storage *component.ID `mapstructure:"storage"`
	// StatusFile is where to publish the latest status for rdmactl.
	StatusFile string `mapstructure:"status_file"`

	// RootPath is the directory that holds the host's sys and proc.
	RootPath string        `mapstructure:"root_path"`
	Devices  DevicesConfig `mapstructure:"devices"`
	// Counters selects counters by the kernel's names, before any is read.
	Counters glob.Filter `mapstructure:"counters"`

	// Tags travel with every metric and event.
	Tags tags.Set `mapstructure:"tags"`
	// DeviceTags override Tags on the matching devices, in order.
	DeviceTags []DeviceTags `mapstructure:"device_tags"`

	sources.Sections `mapstructure:",squash"`
	Netlink          NetlinkConfig `mapstructure:"netlink"`
	Kubernetes       kube.Config   `mapstructure:"kubernetes"`
	Health           health.Config `mapstructure:"health"`

	Metrics            metadata.MetricsConfig            `mapstructure:"metrics"`
	Events             metadata.EventsConfig             `mapstructure:"events"`
	ResourceAttributes metadata.ResourceAttributesConfig `mapstructure:"resource_attributes"`

	doubtfulTags doubtfulTags
}

// Unmarshal reads the configuration as people type it. The string form of tags often
// comes from a job's environment, so a reserved key in it must not stop the collector.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	if set, ok := tags.TakeText(conf); ok {
		c.Tags, c.doubtfulTags = set, adoptText(set)
	}
	if err := errors.Join(tags.CheckForm(conf), confnorm.Normalize[Config](conf)); err != nil {
		return err
	}
	return conf.Unmarshal(c)
}

// DevicesConfig selects devices by name, before any is opened.
type DevicesConfig struct {
	Include glob.List     `mapstructure:"include"`
	Exclude glob.PortList `mapstructure:"exclude"`
	// Representors also reads the ports that stand for virtual functions on a
	// device in switchdev mode.
	Representors bool `mapstructure:"representors"`
	// Attributes are those of rdma.device.info and rdma.port.info to repeat on
	// every point of the device or port, for backends that cannot join.
	Attributes []string `mapstructure:"attributes"`

	_ struct{}
}

// DeviceTags are the tags of some devices.
type DeviceTags struct {
	Devices glob.List `mapstructure:"devices"`
	Tags    tags.Set  `mapstructure:"tags"`

	doubtfulTags doubtfulTags
}

// Unmarshal reads one entry of device_tags.
func (d *DeviceTags) Unmarshal(conf *confmap.Conf) error {
	if err := tags.CheckForm(conf); err != nil {
		return err
	}
	_, isText := conf.Get("tags").(string)
	err := conf.Unmarshal(d)
	if isText {
		d.doubtfulTags = adoptText(d.Tags)
	}
	return err
}

// NetlinkConfig configures the use of RDMA netlink.
type NetlinkConfig struct {
	// Enabled can be false to read sysfs alone, which finds no workloads.
	Enabled bool `mapstructure:"enabled"`

	_ struct{}
}

// WorkloadsConfig configures the search for who uses each device.
type WorkloadsConfig = usage.Config

// scrapeTimeout is how long a scrape may read.
func (c *Config) scrapeTimeout() time.Duration {
	return cmp.Or(c.Timeout, c.CollectionInterval)
}

func (c *Config) machine() machine.Options {
	return machine.Options{Root: c.RootPath, Netlink: c.Netlink.Enabled, Ethtool: c.Ethtool.Enabled, Workloads: c.Workloads.Enabled}
}

func (c *Config) deviceFilter() glob.Filter {
	return glob.Filter{Include: c.Devices.Include, Exclude: c.Devices.Exclude.Devices()}
}

// output returns the part of the configuration that shapes the output.
func (c *Config) output() *emit.Options {
	options := &emit.Options{
		Host: nameHost(c), Metrics: c.Metrics, Events: c.Events, ResourceAttributes: c.ResourceAttributes,
		Tags: c.Tags, DeviceAttributes: c.Devices.Attributes, Counters: c.Counters,
	}
	for _, d := range c.DeviceTags {
		options.DeviceTags = append(options.DeviceTags, emit.DeviceTags{Devices: d.Devices, Tags: d.Tags})
	}
	return options
}

func defaultConfig() *Config {
	controller := scraperhelper.NewDefaultControllerConfig()
	controller.CollectionInterval = 15 * time.Second
	controller.Timeout = 5 * time.Second
	return &Config{
		ControllerConfig:   controller,
		RootPath:           "/",
		Sections:           sources.DefaultSections(),
		Netlink:            NetlinkConfig{Enabled: true},
		Kubernetes:         kube.DefaultConfig(),
		Health:             health.DefaultConfig(),
		Metrics:            metadata.DefaultMetricsConfig(),
		Events:             metadata.DefaultEventsConfig(),
		ResourceAttributes: metadata.DefaultResourceAttributesConfig(),
	}
}
