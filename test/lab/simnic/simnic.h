/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SIMNIC_H
#define SIMNIC_H

#include <linux/debugfs.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

/* Monitors recognise an adapter by this name, in sysfs and from ethtool. */
#define SIM_DRIVER "mlx5_core"
#define SIM_FIRMWARE "28.0.1000"

/* Room in the arrays of values. The tables of names are checked against it. */
#define SIM_MAX_VALUES 64
#define SIM_PRIORITIES 8
#define SIM_SENSORS 2

enum sim_command {
	SIM_PORT_STATE,
	SIM_PORT_ERRORS,
	SIM_PORT_TRAFFIC,
	SIM_QUEUE_COUNTERS,
	SIM_ICRC,
	SIM_CONGESTION,
	SIM_OPTIONAL,
	SIM_SET_COUNTERS,
	SIM_QUERY_QP,
	SIM_ETHTOOL_LAYOUT,
	SIM_ETHTOOL_VALUES,
	SIM_ETHTOOL_SPEED,
	SIM_EEPROM,
	SIM_LINK_TROUBLE,
	SIM_FEC,
	SIM_DCB,
	SIM_TEMPERATURE,
	SIM_COMMANDS
};

struct sim_firmware {
	struct {
		atomic_t count;
		u32 delay_us, error;
		bool hang;
	} commands[SIM_COMMANDS];
	atomic_t waiting;
	u32 timeout_ms;
};

/* The physical port, which a physical function shares with its virtual ones. */
struct sim_port {
	bool ethernet;
	enum ib_port_state state;
	u32 speed, width;
	u64 errors[SIM_MAX_VALUES];

	u8 pfc;
	u8 ext_state, ext_substate;
	u64 fec_corrected, fec_uncorrectable;
	u64 phy[SIM_MAX_VALUES];
	u64 priorities[SIM_PRIORITIES][SIM_MAX_VALUES];
	/* The lower page, then upper pages 0 to 255. */
	u8 eeprom[128 * 257];
	bool only_page_0;

	struct mutex lock; /* for state and functions */
	struct list_head functions;
};

/* A queue pair whose packets all vanish. */
struct sim_black_hole {
	spinlock_t lock;
	/* The queue pair's timeout, as NCCL_IB_TIMEOUT gives it. It is 0 if there is no black hole. */
	u32 timeout;
	unsigned long began;
	/* How many of its resends and timeouts have been counted. */
	u32 counted;
};

/* One PCI function. */
struct sim_dev {
	struct ib_device ib;
	struct pci_dev *pci;
	struct net_device *netdev;
	struct dentry *dir;
	struct sim_firmware firmware;

	struct sim_port *port;
	struct list_head on_port;
	u32 lid;
	bool private_gids;

	u64 traffic[SIM_MAX_VALUES];
	u64 hardware[SIM_MAX_VALUES];
	u64 vport[SIM_MAX_VALUES];
	struct sim_black_hole black_hole;
	bool old_counters;

	struct device *hwmon;
	struct {
		u32 input, crit;
	} sensors[SIM_SENSORS];

	struct xarray sets;
	struct dentry *sets_dir;
	u64 set_start;
	atomic_t last_qp;
};

static inline struct sim_dev *to_sim(struct ib_device *ib)
{
	return container_of(ib, struct sim_dev, ib);
}

/* firmware.c */
void sim_firmware_init(struct sim_dev *dev);
int sim_command(struct sim_dev *dev, enum sim_command kind, int times);
int sim_wait(struct sim_dev *dev, const bool *hang);
void sim_value_files(struct dentry *dir, const char *const *names, int n, u64 *values);

/* port.c */
struct sim_port *sim_port_alloc(bool ethernet);
void sim_port_init(struct sim_dev *dev);
void sim_port_join(struct sim_dev *dev);
void sim_port_leave(struct sim_dev *dev);

/* gids.c */
int sim_gids_start(void);
void sim_gids_stop(void);

/* counters.c */
void sim_counters_init(struct sim_dev *dev);
void sim_count_link_down(struct sim_port *port);
void sim_count(struct sim_dev *dev, const char *name);

/* blackhole.c */
void sim_black_hole_init(struct sim_dev *dev);
void sim_black_hole_update(struct sim_dev *dev);

/* verbs.c */
void sim_verbs_init(struct sim_dev *dev);

/* netdev.c */
int sim_netdev_add(struct sim_dev *dev);
void sim_netdev_count_link_down(struct sim_port *port);

/* sensors.c */
int sim_sensors_add(struct sim_dev *dev);
void sim_sensors_remove(struct sim_dev *dev);

/* pcie.c */
void sim_pcie_add(struct sim_dev *dev);
void sim_pcie_remove(struct sim_dev *dev);

#endif
