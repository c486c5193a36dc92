// SPDX-License-Identifier: GPL-2.0-only
/* The temperatures of a physical function's chip and module, in hwmon. */
#include <linux/hwmon.h>

#include "simnic.h"

#define SENSOR (HWMON_T_INPUT | HWMON_T_CRIT | HWMON_T_LABEL)

static const char *const labels[SIM_SENSORS] = { "asic", "Module0" };

static umode_t is_visible(const void *data, enum hwmon_sensor_types type, u32 attr, int channel)
{
	return 0444;
}

static int read_value(struct device *hwmon, enum hwmon_sensor_types type, u32 attr, int channel, long *value)
{
	struct sim_dev *dev = dev_get_drvdata(hwmon);

	*value = attr == hwmon_temp_crit ? dev->sensors[channel].crit : dev->sensors[channel].input;
	return sim_command(dev, SIM_TEMPERATURE, 1);
}

static int read_label(struct device *hwmon, enum hwmon_sensor_types type, u32 attr, int channel, const char **label)
{
	*label = labels[channel];
	return 0;
}

static const struct hwmon_ops ops = { .is_visible = is_visible, .read = read_value, .read_string = read_label };
static const struct hwmon_channel_info *channels[] = { HWMON_CHANNEL_INFO(temp, SENSOR, SENSOR), NULL };
static const struct hwmon_chip_info chip = { .ops = &ops, .info = channels };

int sim_sensors_add(struct sim_dev *dev)
{
	struct device *hwmon;
	struct dentry *dir;

	if (dev->pci->is_virtfn)
		return 0;
	dir = debugfs_create_dir("sensors", dev->dir);
	for (int i = 0; i < SIM_SENSORS; i++) {
		struct dentry *sub = debugfs_create_dir(labels[i], dir);

		debugfs_create_u32("input", 0644, sub, &dev->sensors[i].input);
		debugfs_create_u32("crit", 0644, sub, &dev->sensors[i].crit);
	}
	hwmon = hwmon_device_register_with_info(&dev->pci->dev, "mlx5", dev, &chip, NULL);
	if (IS_ERR(hwmon))
		return PTR_ERR(hwmon);
	dev->hwmon = hwmon;
	return 0;
}

void sim_sensors_remove(struct sim_dev *dev)
{
	if (dev->hwmon)
		hwmon_device_unregister(dev->hwmon);
}
