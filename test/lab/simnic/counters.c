// SPDX-License-Identifier: GPL-2.0-only
/* What the core shows in counters/ and hw_counters/, and counter sets. */
#include <linux/moduleparam.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "simnic.h"

/* Where the counters begin in the data of a performance management datagram. */
#define PMA_OFFSET 40

/* The error counters of the PortCounters attribute, with their places in bits. */
static const struct {
	const char *name;
	u16 offset, width;
} errors[] = {
	{ "link_downed", 56, 8 }, /* first, for sim_count_link_down */
	{ "symbol_error", 32, 16 },
	{ "link_error_recovery", 48, 8 },
	{ "port_rcv_errors", 64, 16 },
	{ "port_rcv_remote_physical_errors", 80, 16 },
	{ "port_rcv_switch_relay_errors", 96, 16 },
	{ "port_xmit_discards", 112, 16 },
	{ "port_xmit_constraint_errors", 128, 8 },
	{ "port_rcv_constraint_errors", 136, 8 },
	{ "local_link_integrity_errors", 152, 4 },
	{ "excessive_buffer_overrun_errors", 156, 4 },
	{ "VL15_dropped", 176, 16 },
	{ "port_xmit_wait", 320, 32 },
};

/* In the order of the PortCountersExtended attribute. */
static const char *const traffic[] = {
	"port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets",
	"unicast_xmit_packets", "unicast_rcv_packets", "multicast_xmit_packets", "multicast_rcv_packets",
};

#define QUEUE_COUNTERS 26
#define FIXED_COUNTERS 31
#define OPTIONAL(name) { name, IB_STAT_FLAG_OPTIONAL }

static const struct rdma_stat_desc hardware[] = {
	/* Queue counters have 32 bits, and are all that a set counts. */
	{ "rx_write_requests" }, { "rx_read_requests" }, { "rx_atomic_requests" }, { "rx_dct_connect" },
	{ "out_of_buffer" }, { "out_of_sequence" }, { "duplicate_request" }, { "rnr_nak_retry_err" },
	{ "packet_seq_err" }, { "implied_nak_seq_err" }, { "local_ack_timeout_err" },
	{ "resp_local_length_error" }, { "resp_cqe_error" }, { "req_cqe_error" },
	{ "req_remote_invalid_request" }, { "req_remote_access_errors" }, { "resp_remote_access_errors" },
	{ "resp_cqe_flush_error" }, { "req_cqe_flush_error" }, { "req_transport_retries_exceeded" },
	{ "req_rnr_retries_exceeded" }, { "roce_adp_retrans" }, { "roce_adp_retrans_to" },
	{ "roce_slow_restart" }, { "roce_slow_restart_cnps" }, { "roce_slow_restart_trans" },

	[QUEUE_COUNTERS] =
	{ "rp_cnp_ignored" }, { "rp_cnp_handled" }, { "np_ecn_marked_roce_packets" }, { "np_cnp_sent" },
	{ "rx_icrc_encapsulated" },

	[FIXED_COUNTERS] =
	OPTIONAL("cc_rx_ce_pkts"), OPTIONAL("cc_rx_cnp_pkts"), OPTIONAL("cc_tx_cnp_pkts"),
	/* mlx5 has these only after Linux 6.12. */
	OPTIONAL("rdma_tx_packets"), OPTIONAL("rdma_tx_bytes"),
	OPTIONAL("rdma_rx_packets"), OPTIONAL("rdma_rx_bytes"),
};
static_assert(ARRAY_SIZE(hardware) <= SIM_MAX_VALUES);

static bool old_counters;
module_param(old_counters, bool, 0644);
MODULE_PARM_DESC(old_counters, "the next function that is bound lacks the counters that mlx5 lacks in Linux 6.1");

/* The same table, in which those counters are optional. The core then leaves them out. */
static struct rdma_stat_desc old_hardware[ARRAY_SIZE(hardware)];

struct sim_set {
	struct dentry *dir;
	u64 values[QUEUE_COUNTERS];
	bool hang;
};

void sim_count_link_down(struct sim_port *port)
{
	port->errors[0]++;
}

/* Adds one to a traffic counter or a hardware counter. */
void sim_count(struct sim_dev *dev, const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(traffic); i++)
		dev->traffic[i] += !strcmp(traffic[i], name);
	for (int i = 0; i < ARRAY_SIZE(hardware); i++)
		dev->hardware[i] += !strcmp(hardware[i].name, name);
}

/* Stores a big-endian field that stops at its maximum. */
static void put_field(u8 *data, int offset, int width, u64 value)
{
	value = min(value, GENMASK_ULL(width - 1, 0));
	for (int bit = offset + width - 1; bit >= offset; bit--, value >>= 1)
		data[bit / 8] |= (value & 1) << (7 - bit % 8);
}

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct sim_dev *dev = to_sim(ib);
	u8 *data = out->data + PMA_OFFSET;

	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT || in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_FAILURE;
	switch (in->mad_hdr.attr_id) {
	case IB_PMA_CLASS_PORT_INFO:
		((struct ib_class_port_info *)data)->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
		break;
	case IB_PMA_PORT_COUNTERS:
		if (sim_command(dev, SIM_PORT_ERRORS, 1))
			return IB_MAD_RESULT_FAILURE;
		for (int i = 0; i < ARRAY_SIZE(errors); i++)
			put_field(data, errors[i].offset, errors[i].width, dev->port->errors[i]);
		break;
	case IB_PMA_PORT_COUNTERS_EXT:
		if (sim_command(dev, SIM_PORT_TRAFFIC, 1))
			return IB_MAD_RESULT_FAILURE;
		sim_black_hole_update(dev);
		for (int i = 0; i < ARRAY_SIZE(traffic); i++)
			put_field(data, 64 * (i + 1), 64, dev->traffic[i]);
		break;
	default:
		return IB_MAD_RESULT_FAILURE;
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ib, u32 port)
{
	const struct rdma_stat_desc *descs = to_sim(ib)->old_counters ? old_hardware : hardware;
	struct rdma_hw_stats *stats =
		rdma_alloc_hw_stats_struct(descs, ARRAY_SIZE(hardware), RDMA_HW_STATS_DEFAULT_LIFESPAN);

	for (int i = 0; stats && i < ARRAY_SIZE(hardware); i++)
		assign_bit(i, stats->is_disabled, descs[i].flags & IB_STAT_FLAG_OPTIONAL);
	return stats;
}

/*
 * The core caches the values only if all were fetched. Like mlx5, this fetches
 * the optional ones only when asked for the first counter or for all.
 */
static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct sim_dev *dev = to_sim(ib);
	int err = sim_command(dev, SIM_QUEUE_COUNTERS, 1) ?: sim_command(dev, SIM_ICRC, 1) ?:
		  sim_command(dev, SIM_CONGESTION, 1);

	if (err)
		return err;
	sim_black_hole_update(dev);
	for (int i = 0; i < FIXED_COUNTERS; i++)
		stats->value[i] = i < QUEUE_COUNTERS ? (u32)dev->hardware[i] : dev->hardware[i];
	if (index > 0 && index < FIXED_COUNTERS)
		return FIXED_COUNTERS;

	for (int i = FIXED_COUNTERS; i < stats->num_counters; i++) {
		if (test_bit(i, stats->is_disabled))
			continue;
		err = sim_command(dev, SIM_OPTIONAL, 1);
		if (err)
			return err;
		stats->value[i] = dev->hardware[i];
	}
	return stats->num_counters;
}

/* An optional counter starts from 0 each time it is enabled. */
static int modify_hw_stat(struct ib_device *ib, u32 port, unsigned int index, bool enable)
{
	to_sim(ib)->hardware[index] = 0;
	return 0;
}

static struct rdma_hw_stats *alloc_set_stats(struct rdma_counter *counter)
{
	return alloc_port_stats(counter->device, counter->port);
}

static int add_set(struct sim_dev *dev, u32 *id)
{
	struct sim_set *set = kzalloc(sizeof(*set), GFP_KERNEL);
	char name[12];
	int err;

	if (!set)
		return -ENOMEM;
	err = xa_alloc(&dev->sets, id, set, xa_limit_16b, GFP_KERNEL);
	if (err) {
		kfree(set);
		return err;
	}
	snprintf(name, sizeof(name), "%u", *id);
	set->dir = debugfs_create_dir(name, dev->sets_dir);
	debugfs_create_bool("hang", 0644, set->dir, &set->hang);
	for (int i = 0; i < QUEUE_COUNTERS; i++) {
		set->values[i] = dev->set_start;
		debugfs_create_u64(hardware[i].name, 0644, set->dir, &set->values[i]);
	}
	return 0;
}

static int bind_qp(struct rdma_counter *counter, struct ib_qp *qp)
{
	int err = counter->id ? 0 : add_set(to_sim(qp->device), &counter->id);

	if (!err)
		qp->counter = counter;
	return err;
}

static int unbind_qp(struct ib_qp *qp)
{
	qp->counter = NULL;
	return 0;
}

static int update_set(struct rdma_counter *counter)
{
	struct sim_dev *dev = to_sim(counter->device);
	struct sim_set *set = xa_load(&dev->sets, counter->id);
	int err = sim_command(dev, SIM_SET_COUNTERS, 1) ?: sim_wait(dev, &set->hang);

	for (int i = 0; !err && i < QUEUE_COUNTERS; i++)
		counter->stats->value[i] = (u32)set->values[i];
	return err;
}

static int dealloc_set(struct rdma_counter *counter)
{
	struct sim_dev *dev = to_sim(counter->device);
	struct sim_set *set = xa_load(&dev->sets, counter->id);

	/* The directory goes first, since the next set may take its name. */
	debugfs_remove(set->dir);
	kfree(xa_erase(&dev->sets, counter->id));
	return 0;
}

static const struct ib_device_ops counter_ops = {
	.process_mad = process_mad,
	.alloc_hw_port_stats = alloc_port_stats,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = modify_hw_stat,
	.counter_alloc_stats = alloc_set_stats,
	.counter_bind_qp = bind_qp,
	.counter_unbind_qp = unbind_qp,
	.counter_update_stats = update_set,
	.counter_dealloc = dealloc_set,
};

void sim_counters_init(struct sim_dev *dev)
{
	struct dentry *dir = debugfs_create_dir("counters", dev->dir);

	dev->old_counters = old_counters;
	for (int i = 0; i < ARRAY_SIZE(hardware); i++) {
		old_hardware[i] = hardware[i];
		if (strstr(hardware[i].name, "_retries_exceeded"))
			old_hardware[i].flags = IB_STAT_FLAG_OPTIONAL;
	}
	ib_set_device_ops(&dev->ib, &counter_ops);
	sim_value_files(dir, traffic, ARRAY_SIZE(traffic), dev->traffic);
	for (int i = 0; !dev->pci->is_virtfn && i < ARRAY_SIZE(errors); i++)
		debugfs_create_u64(errors[i].name, 0644, dir, &dev->port->errors[i]);

	dir = debugfs_create_dir("hw_counters", dev->dir);
	for (int i = 0; i < ARRAY_SIZE(hardware); i++)
		debugfs_create_u64(hardware[i].name, 0644, dir, &dev->hardware[i]);

	xa_init_flags(&dev->sets, XA_FLAGS_ALLOC1);
	dev->sets_dir = debugfs_create_dir("sets", dev->dir);
	debugfs_create_u64("start", 0644, dev->sets_dir, &dev->set_start);
}
