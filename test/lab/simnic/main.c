// SPDX-License-Identifier: GPL-2.0-only
/*
 * A simulated RDMA adapter for a throwaway guest; never load it on a real host.
 *
 * It takes over a PCI function that QEMU emulates, and registers it with the
 * RDMA core. It never touches that function's registers and carries no traffic.
 */
#include <linux/module.h>

#include "simnic.h"

static char *link_layer = "";
module_param(link_layer, charp, 0644);
MODULE_PARM_DESC(link_layer, "infiniband or ethernet, for the next physical function that is bound");

static bool ipoib;
module_param(ipoib, bool, 0644);
MODULE_PARM_DESC(ipoib, "gives the InfiniBand functions that are bound next an IPoIB interface");

static struct dentry *root;

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "SIM_0000000001\n");
}
static DEVICE_ATTR_RO(board_id);

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "simnic\n");
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *device_attrs[] = { &dev_attr_board_id.attr, &dev_attr_hca_type.attr, NULL };
static const struct attribute_group device_group = { .attrs = device_attrs };

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->sys_image_guid = ib->node_guid;
	attr->max_qp = attr->max_cq = attr->max_pd = attr->max_mr = 1 << 17;
	attr->max_pkeys = 1;
	return 0;
}

static void get_dev_fw_str(struct ib_device *ib, char *text)
{
	strscpy(text, SIM_FIRMWARE, IB_FW_VERSION_NAME_MAX);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = 1,
	.device_group = &device_group,
	.query_device = query_device,
	.get_dev_fw_str = get_dev_fw_str,
};

static struct sim_port *port_of(struct pci_dev *pci)
{
	struct sim_dev *parent;
	bool ethernet, infiniband;

	if (pci->is_virtfn) {
		parent = pci_get_drvdata(pci_physfn(pci));
		return parent->port;
	}
	kernel_param_lock(THIS_MODULE);
	ethernet = sysfs_streq(link_layer, "ethernet");
	infiniband = sysfs_streq(link_layer, "infiniband");
	kernel_param_unlock(THIS_MODULE);
	return ethernet || infiniband ? sim_port_alloc(ethernet) : NULL;
}

/* Undoes all of probe but the registration with the RDMA core. */
static void dismantle(struct sim_dev *dev)
{
	struct net_device *netdev = dev->netdev;
	struct sim_port *own_port = dev->pci->is_virtfn ? NULL : dev->port;

	debugfs_remove(dev->dir);
	sim_sensors_remove(dev);
	if (netdev) {
		ib_device_set_netdev(&dev->ib, NULL, 1);
		unregister_netdev(netdev);
		free_netdev(netdev);
	}
	sim_pcie_remove(dev);
	ib_dealloc_device(&dev->ib);
	kvfree(own_port);
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct sim_dev *dev = ib_alloc_device(sim_dev, ib);
	int err;

	if (!dev)
		return -ENOMEM;
	dev->port = port_of(pci);
	if (!dev->port) {
		ib_dealloc_device(&dev->ib);
		return -ENODEV;
	}
	dev_info(&pci->dev, "firmware version: %s\n", SIM_FIRMWARE);
	dev->pci = pci;
	dev->dir = debugfs_create_dir(pci_name(pci), root);
	dev->ib.dev.parent = &pci->dev;
	dev->ib.node_type = RDMA_NODE_IB_CA;
	dev->ib.node_guid = cpu_to_be64(0x0200000000000000 | pci_dev_id(pci));
	dev->ib.phys_port_cnt = 1;
	dev->ib.num_comp_vectors = 1;
	ib_set_device_ops(&dev->ib, &device_ops);
	sim_firmware_init(dev);
	sim_port_init(dev);
	sim_counters_init(dev);
	sim_black_hole_init(dev);
	sim_verbs_init(dev);
	sim_pcie_add(dev);

	err = sim_sensors_add(dev);
	if (!err && (dev->port->ethernet || ipoib))
		err = sim_netdev_add(dev);
	if (!err)
		err = ib_register_device(&dev->ib, "mlx5_%d", NULL);
	if (err) {
		dismantle(dev);
		return err;
	}
	sim_port_join(dev);
	pci_set_drvdata(pci, dev);
	return 0;
}

static void remove(struct pci_dev *pci)
{
	struct sim_dev *dev = pci_get_drvdata(pci);

	pci_disable_sriov(pci);
	sim_port_leave(dev);
	ib_unregister_device(&dev->ib);
	dismantle(dev);
}

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(0x1b36, 0x0010) }, /* QEMU's nvme, which has SR-IOV */
	{ PCI_DEVICE(0x8086, 0x10d3) }, /* QEMU's e1000e, which has AER */
	{}
};

static struct pci_driver driver = {
	.name = SIM_DRIVER,
	.id_table = ids,
	.probe = probe,
	.remove = remove,
	.sriov_configure = pci_sriov_configure_simple,
};

static int __init simnic_init(void)
{
	int err = sim_gids_start();

	if (err)
		return err;
	root = debugfs_create_dir("simnic", NULL);
	err = pci_register_driver(&driver);
	if (err) {
		debugfs_remove(root);
		sim_gids_stop();
	}
	return err;
}
module_init(simnic_init);

static void __exit simnic_exit(void)
{
	pci_unregister_driver(&driver);
	debugfs_remove(root);
	sim_gids_stop();
}
module_exit(simnic_exit);

MODULE_DESCRIPTION("A simulated RDMA adapter, for testing monitors");
MODULE_LICENSE("GPL");
