// SPDX-License-Identifier: GPL-2.0-only
/*
 * NVIDIA's driver stack shows a RoCE GID only to a thread that is in the network
 * namespace of the GID's interface. That check is in its own RDMA core, which a
 * driver cannot change, so this adds it to the kernel's core with a probe.
 */
#include <linux/kprobes.h>
#include <linux/nsproxy.h>
#include <rdma/ib_cache.h>

#include "simnic.h"

static bool hidden(const struct ib_gid_attr *attr)
{
	struct net_device *netdev;
	bool elsewhere;

	if (attr->device->ops.owner != THIS_MODULE || !READ_ONCE(to_sim(attr->device)->private_gids))
		return false;
	if (current->flags & PF_KTHREAD || !current->nsproxy)
		return false;
	rcu_read_lock();
	netdev = rcu_dereference(attr->ndev);
	elsewhere = netdev && !net_eq(dev_net(netdev), current->nsproxy->net_ns);
	rcu_read_unlock();
	return elsewhere;
}

/* A hidden GID looks like an unused slot, which sysfs shows as zeros. */
static int hide(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct ib_gid_attr *attr = (void *)regs_return_value(regs);

	if (!IS_ERR(attr) && hidden(attr)) {
		rdma_put_gid_attr(attr);
		regs_set_return_value(regs, -ENODATA);
	}
	return 0;
}

static struct kretprobe probe = { .kp.symbol_name = "rdma_get_gid_attr", .handler = hide };

int sim_gids_start(void)
{
	return register_kretprobe(&probe);
}

void sim_gids_stop(void)
{
	unregister_kretprobe(&probe);
}
