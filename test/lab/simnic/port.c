// SPDX-License-Identifier: GPL-2.0-only
/* The port's state, speed and addresses. */
#include <rdma/ib_mad.h>

#include "simnic.h"

#define GID_SLOTS_INFINIBAND 8
#define GID_SLOTS_ETHERNET 255
#define SUBNET_PREFIX 0xfe80000000000000
#define NO_LID 0xffff

static void describe_infiniband(struct sim_dev *dev, struct ib_port_attr *attr)
{
	attr->state = READ_ONCE(dev->port->state);
	attr->phys_state = attr->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING : IB_PORT_PHYS_STATE_LINK_UP;
	attr->lid = attr->state == IB_PORT_ACTIVE ? dev->lid : NO_LID;
	attr->sm_lid = attr->state == IB_PORT_ACTIVE;
	attr->gid_tbl_len = GID_SLOTS_INFINIBAND;
	if (attr->state == IB_PORT_DOWN) {
		attr->active_speed = IB_SPEED_SDR;
		attr->active_width = IB_WIDTH_4X;
	}
}

static void describe_ethernet(struct sim_dev *dev, struct ib_port_attr *attr)
{
	bool carrier = netif_carrier_ok(dev->netdev), up = carrier && netif_running(dev->netdev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->gid_tbl_len = GID_SLOTS_ETHERNET;
	attr->ip_gids = true;
	if (!carrier) {
		attr->active_speed = IB_SPEED_QDR;
		attr->active_width = IB_WIDTH_4X;
	}
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	struct sim_dev *dev = to_sim(ib);
	int err = sim_command(dev, SIM_PORT_STATE, dev->port->ethernet ? 2 : 5);

	if (err)
		return err;
	attr->active_speed = dev->port->speed;
	attr->active_width = dev->port->width;
	attr->max_mtu = attr->active_mtu = IB_MTU_4096;
	attr->pkey_tbl_len = 1;
	if (dev->port->ethernet)
		describe_ethernet(dev, attr);
	else
		describe_infiniband(dev, attr);
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *port)
{
	bool ethernet = to_sim(ib)->port->ethernet;

	port->core_cap_flags = ethernet ? RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP
					: RDMA_CORE_PORT_IBA_IB;
	port->gid_tbl_len = ethernet ? GID_SLOTS_ETHERNET : GID_SLOTS_INFINIBAND;
	port->pkey_tbl_len = 1;
	port->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 number)
{
	return to_sim(ib)->port->ethernet ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

/* The unused slots of an InfiniBand port have the prefix too. */
static int query_gid(struct ib_device *ib, u32 number, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(SUBNET_PREFIX);
	gid->global.interface_id = index ? 0 : ib->node_guid;
	return 0;
}

static int accept_gid(const struct ib_gid_attr *attr, void **context)
{
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 number, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static const struct ib_device_ops port_ops = {
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.query_gid = query_gid,
	.add_gid = accept_gid,
	.del_gid = accept_gid,
	.query_pkey = query_pkey,
};

static void announce(struct sim_dev *dev)
{
	bool active = dev->port->state == IB_PORT_ACTIVE;
	struct ib_event event = {
		.device = &dev->ib,
		.element.port_num = 1,
		.event = active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	if (dev->netdev && active)
		netif_carrier_on(dev->netdev);
	else if (dev->netdev)
		netif_carrier_off(dev->netdev);
	ib_dispatch_event(&event);
}

static int get_state(void *data, u64 *state)
{
	*state = ((struct sim_port *)data)->state;
	return 0;
}

static int set_state(void *data, u64 state)
{
	struct sim_port *port = data;
	struct sim_dev *dev;

	if (state < IB_PORT_DOWN || state > IB_PORT_ACTIVE)
		return -EINVAL;
	mutex_lock(&port->lock);
	if (state == IB_PORT_DOWN && port->state != IB_PORT_DOWN) {
		sim_count_link_down(port);
		sim_netdev_count_link_down(port);
	}
	WRITE_ONCE(port->state, state);
	list_for_each_entry(dev, &port->functions, on_port)
		announce(dev);
	mutex_unlock(&port->lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(state_fops, get_state, set_state, "%llu\n");

struct sim_port *sim_port_alloc(bool ethernet)
{
	struct sim_port *port = kvzalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return NULL;
	port->ethernet = ethernet;
	port->state = IB_PORT_ACTIVE;
	port->speed = IB_SPEED_NDR;
	port->width = IB_WIDTH_4X;
	mutex_init(&port->lock);
	INIT_LIST_HEAD(&port->functions);
	return port;
}

void sim_port_init(struct sim_dev *dev)
{
	struct dentry *dir = debugfs_create_dir("port", dev->dir);

	ib_set_device_ops(&dev->ib, &port_ops);
	dev->lid = pci_dev_id(dev->pci);
	debugfs_create_u32("lid", 0644, dir, &dev->lid);
	debugfs_create_bool("private_gids", 0644, dir, &dev->private_gids);
	if (dev->pci->is_virtfn)
		return;
	debugfs_create_file_unsafe("state", 0644, dir, dev->port, &state_fops);
	debugfs_create_u32("speed", 0644, dir, &dev->port->speed);
	debugfs_create_u32("width", 0644, dir, &dev->port->width);
}

/* Makes a registered device follow the port's state. */
void sim_port_join(struct sim_dev *dev)
{
	mutex_lock(&dev->port->lock);
	list_add_tail(&dev->on_port, &dev->port->functions);
	announce(dev);
	mutex_unlock(&dev->port->lock);
}

void sim_port_leave(struct sim_dev *dev)
{
	mutex_lock(&dev->port->lock);
	list_del(&dev->on_port);
	mutex_unlock(&dev->port->lock);
}
