package capture

import (
	"slices"
	"strings"
)

// file says which sysfs files are captured, and what is kept of their values.
type file struct {
	// patterns are separated by spaces. In each, a part of the path may be a pattern of [path.Match].
	patterns string
	// redact is nil for links and directories.
	redact func(*redactor, string) string
}

func like(pattern string) func(*redactor, string) string {
	f := whole(pattern)
	return func(r *redactor, value string) string { return r.keep(f, value) }
}

// quotable is like for values that texts may have too.
func quotable(pattern string) func(*redactor, string) string {
	keep := like(pattern)
	return func(r *redactor, value string) string {
		kept := keep(r, value)
		if kept == value {
			r.names[value] = value
		}
		return kept
	}
}

var (
	decimal     = like(`-?\d{1,20}|N/A( \(no PMA\))?`)
	shortHex    = like(`0x[0-9a-f]{1,6}`)
	boardID     = like(`[A-Z]{2,3}_[0-9A-F]{10,13}|[A-Z]{3}[0-9A-F]{10}`)
	firmware    = quotable(`\d{1,4}\.\d{1,4}(\.\d{1,5}){0,2}(-[a-zA-Z]-\d{1,4})?`)
	globalClass = lazy(`Global tclass=\d{1,3}\b`)
)

// Within a directory the files are read in this order, so those that need no firmware come first.
var (
	hostFiles = []file{
		{patterns: "class/infiniband module/nvidia_peermem module/nv_peer_mem"},
		{"module/ib_core/refcnt", decimal},
		{"module/ib_core/parameters/netns_mode module/ib_core/taint module/nvidia/taint module/amdgpu/taint", like(`[A-Z]{0,8}`)},
		{"class/infiniband_verbs/*/ibdev", (*redactor).name},
	}
	deviceFiles = []file{
		{patterns: "device/driver device/infiniband device/net ports/*"},
		{"device/numa_node", decimal},
		{"device/infiniband_verbs/*/ibdev", (*redactor).name},
		{"node_guid sys_image_guid", (*redactor).guid},
		{"board_id", boardID},
		{"fw_ver", firmware},
	}
	portFiles = []file{
		{"link_layer", like(`InfiniBand|Ethernet|Unknown`)},
		{"state phys_state", like(`\d{1,3}: ?[A-Za-z_ <>]{1,32}`)},
		{"rate", like(`[\d.]{1,6} G[bB]/sec( \(\d{1,2}X( [A-Z]{3}\d{0,2})?\))?`)},
		{"lid", (*redactor).lid},
		{"gids/*", (*redactor).gid},
		{"gid_attrs/ndevs/*", (*redactor).name},
		{"pkeys/[0-7]", shortHex},
	}
	portCounterFiles   = []file{{"counters/* counters_ext/* hw_counters/*", decimal}}
	deviceCounterFiles = []file{
		{"hw_counters/*", decimal},
		// The file's other lines are rules for addresses.
		{"tc/*/traffic_class", func(_ *redactor, value string) string { return globalClass().FindString(value) }},
	}
	functionFiles = []file{
		{patterns: "driver physfn infiniband net iommu_group"},
		{"vendor device class subsystem_vendor subsystem_device", shortHex},
		{"numa_node max_link_width current_link_width aer_rootport_total_err_fatal", decimal},
		{"max_link_speed current_link_speed", like(`[\d.]{1,5} GT/s( PCIe)?|Unknown( speed)?`)},
		{"aer_dev_correctable aer_dev_nonfatal aer_dev_fatal", like(`([A-Za-z_ -]{1,40} \d{1,20}\n?)+`)},
		{"iommu_group/type", like(`identity|DMA|DMA-FQ|unmanaged|blocked|unknown`)},
	}
	sensorFiles = []file{
		{"hwmon/*/temp*_label", like(`asic|[Mm]odule\d{0,2}|sensor\d{1,2}`)},
		{"hwmon/*/temp*_input hwmon/*/temp*_crit", decimal},
	}
	interfaceFiles = []file{
		{patterns: "device master bonding_slave"},
		{"flags dev_id", shortHex},
		{"type ifindex iflink mtu dev_port carrier_down_count carrier bonding/ad_aggregator bonding_slave/ad_aggregator_id", decimal},
		{"phys_port_name", like(`((c|pf|vf|sf|p|s)\d{1,5}){1,4}`)},
		{"bonding/slaves", (*redactor).nameList},
		{"bonding_slave/state", like(`active|backup`)},
		{"bonding_slave/mii_status", like(`up|down|going down|going back`)},
	}
	speedFiles = []file{{"speed", decimal}}
)

// pathWords are the fixed parts of paths.
var pathWords map[string]bool

func init() { // The tables lead back to pathWords, so its declaration cannot use them.
	paths := []string{"devices virtual bus pci auxiliary platform drivers kernel iommu_groups config"}
	for _, f := range slices.Concat(hostFiles, deviceFiles, portFiles, portCounterFiles, deviceCounterFiles, functionFiles, sensorFiles, interfaceFiles, speedFiles) {
		paths = append(paths, f.patterns)
	}
	pathWords = setOf(strings.ReplaceAll(strings.Join(paths, " "), "/", " "))
}
