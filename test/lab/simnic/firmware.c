// SPDX-License-Identifier: GPL-2.0-only
/* Commands to the firmware: each is counted, and can be slow, hang or fail. */
#include <linux/delay.h>

#include "simnic.h"

static const char *const command_names[SIM_COMMANDS] = {
	[SIM_PORT_STATE] = "port_state",
	[SIM_PORT_ERRORS] = "port_errors",
	[SIM_PORT_TRAFFIC] = "port_traffic",
	[SIM_QUEUE_COUNTERS] = "queue_counters",
	[SIM_ICRC] = "icrc",
	[SIM_CONGESTION] = "congestion",
	[SIM_OPTIONAL] = "optional",
	[SIM_SET_COUNTERS] = "set_counters",
	[SIM_QUERY_QP] = "query_qp",
	[SIM_ETHTOOL_LAYOUT] = "ethtool_layout",
	[SIM_ETHTOOL_VALUES] = "ethtool_values",
	[SIM_ETHTOOL_SPEED] = "ethtool_speed",
	[SIM_EEPROM] = "eeprom",
	[SIM_LINK_TROUBLE] = "link_trouble",
	[SIM_FEC] = "fec",
	[SIM_DCB] = "dcb",
	[SIM_TEMPERATURE] = "temperature",
};

/* As on an adapter, no signal ends the wait. */
int sim_wait(struct sim_dev *dev, const bool *hang)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(READ_ONCE(dev->firmware.timeout_ms));

	if (!READ_ONCE(*hang))
		return 0;
	atomic_inc(&dev->firmware.waiting);
	while (READ_ONCE(*hang) && !time_after(jiffies, deadline))
		msleep(50);
	atomic_dec(&dev->firmware.waiting);
	return time_after(jiffies, deadline) ? -ETIMEDOUT : 0;
}

static int run(struct sim_dev *dev, enum sim_command kind)
{
	typeof(&dev->firmware.commands[0]) command = &dev->firmware.commands[kind];
	u32 delay = READ_ONCE(command->delay_us);

	atomic_inc(&command->count);
	if (delay)
		usleep_range(delay, delay);
	return sim_wait(dev, &command->hang) ?: -(int)min_t(u32, READ_ONCE(command->error), MAX_ERRNO);
}

/* Runs commands of one kind in a row, and stops at the first that fails. */
int sim_command(struct sim_dev *dev, enum sim_command kind, int times)
{
	int err = 0;

	while (!err && times--)
		err = run(dev, kind);
	return err;
}

static int commands_show(struct seq_file *out, void *unused)
{
	struct sim_firmware *firmware = out->private;

	for (int kind = 0; kind < SIM_COMMANDS; kind++)
		seq_printf(out, "%s %d\n", command_names[kind], atomic_read(&firmware->commands[kind].count));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(commands);

/* Each write becomes one line of the kernel's log, as a driver reports a fault. */
static ssize_t write_log(struct file *file, const char __user *from, size_t n, loff_t *position)
{
	struct sim_dev *dev = file->private_data;
	char *line = memdup_user_nul(from, min_t(size_t, n, PAGE_SIZE));

	if (IS_ERR(line))
		return PTR_ERR(line);
	dev_err(&dev->pci->dev, "%s\n", strim(line));
	kfree(line);
	return n;
}

static const struct file_operations log_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.write = write_log,
};

void sim_firmware_init(struct sim_dev *dev)
{
	struct sim_firmware *firmware = &dev->firmware;
	struct dentry *dir = debugfs_create_dir("firmware", dev->dir);

	debugfs_create_file("log", 0200, dev->dir, dev, &log_fops);
	firmware->timeout_ms = 60 * MSEC_PER_SEC;
	debugfs_create_u32("timeout_ms", 0644, dir, &firmware->timeout_ms);
	debugfs_create_atomic_t("waiting", 0444, dir, &firmware->waiting);
	debugfs_create_file("commands", 0444, dir, firmware, &commands_fops);
	for (int kind = 0; kind < SIM_COMMANDS; kind++) {
		struct dentry *sub = debugfs_create_dir(command_names[kind], dir);

		debugfs_create_u32("delay_us", 0644, sub, &firmware->commands[kind].delay_us);
		debugfs_create_u32("error", 0644, sub, &firmware->commands[kind].error);
		debugfs_create_bool("hang", 0644, sub, &firmware->commands[kind].hang);
	}
}

/* Makes a file for each value that the firmware reports. */
void sim_value_files(struct dentry *dir, const char *const *names, int n, u64 *values)
{
	for (int i = 0; i < n; i++)
		debugfs_create_u64(names[i], 0644, dir, &values[i]);
}
