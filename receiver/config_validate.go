package receiver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/emit"
	"github.com/otel-rdma/rdmareceiver/internal/tags"
)

// Validate reports what is wrong between sections. The Collector validates each
// section by itself, and puts its key before the message. Whether root_path
// exists is checked at start, since a configuration may be validated elsewhere.
func (c *Config) Validate() error {
	return errors.Join(c.validateDurations(), c.validateTagKeys(), c.validateDeviceAttributes(), c.validateResource(), c.validateStatusFile(),
		c.validatePatterns())
}

// validateDurations refuses times so short that a unit must be missing or wrong.
func (c *Config) validateDurations() error {
	check := func(key string, d time.Duration) error {
		if d > 0 && d < time.Millisecond {
			return fmt.Errorf("%s is %v: write at least 1ms, with a unit, such as 15s", key, d)
		}
		return nil
	}
	return errors.Join(check("collection_interval", c.CollectionInterval), check("timeout", c.Timeout), check("initial_delay", c.InitialDelay))
}

func newKeyChecker() *tags.KeyChecker {
	return tags.NewKeyChecker(emit.OwnAttributes, []string{emit.PodLabelPrefix})
}

func (c *Config) validateTagKeys() error {
	var errs []error
	keys := newKeyChecker()
	check := func(section string, names []string) {
		for _, name := range names {
			if err := keys.Check(name); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", section, err))
			}
		}
	}
	check("tags", c.Tags.Keys())
	check("kubernetes::pod_tags", c.Kubernetes.PodTags)
	for i, d := range c.DeviceTags {
		check(fmt.Sprintf("device_tags::%d::tags", i), d.Tags.Keys())
	}
	return errors.Join(errs...)
}

func (c *Config) validateDeviceAttributes() error {
	var errs []error
	for _, name := range c.Devices.Attributes {
		ofDevice, ofPort := slices.Contains(emit.DeviceInfoAttributes, name), slices.Contains(emit.PortInfoAttributes, name)
		switch {
		case !ofDevice && !ofPort:
			errs = append(errs, fmt.Errorf("devices::attributes: %q is unknown: choose from %s",
				name, strings.Join(slices.Concat(emit.DeviceInfoAttributes, emit.PortInfoAttributes), ", ")))
		case ofDevice && !c.Metrics.RdmaDeviceInfo.Enabled:
			errs = append(errs, fmt.Errorf("devices::attributes: %q comes from rdma.device.info: enable that metric", name))
		case ofPort && !c.Metrics.RdmaPortInfo.Enabled:
			errs = append(errs, fmt.Errorf("devices::attributes: %q comes from rdma.port.info: enable that metric", name))
		}
	}
	return errors.Join(errs...)
}

func (c *Config) validateResource() error {
	if id := c.ResourceAttributes.ServiceInstanceID; !id.Enabled || id.OverrideValue != nil {
		return errors.New("resource_attributes::service.instance.id: it keeps workloads' series apart, " +
			"so it cannot be disabled or overridden: override host.name instead")
	}
	if name := c.ResourceAttributes.HostName.OverrideValue; name != nil && *name == "" {
		return errors.New("resource_attributes::host.name::override_value is empty: give a name, or remove the key")
	}
	return nil
}

func (c *Config) validateStatusFile() error {
	if strings.HasSuffix(c.StatusFile, "/") {
		return fmt.Errorf("status_file is the directory %q: name a file in it, such as status.json", c.StatusFile)
	}
	return nil
}

// Validate reports an entry that can have no effect.
func (d DeviceTags) Validate() error {
	if len(d.Devices) == 0 {
		return errors.New(`devices is empty: list the devices that get these tags, such as ["mlx5_0"]`)
	}
	return nil
}
