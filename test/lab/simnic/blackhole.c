// SPDX-License-Identifier: GPL-2.0-only
/* What mlx5 counts while the packets of one queue pair vanish. README.md has the measurement. */
#include "simnic.h"

/* The adapter treats a lower timeout as the least. */
#define LEAST_TIMEOUT 16
#define GREATEST_TIMEOUT 23
#define TIMEOUTS 6

/* The first six are early resends at the least timeout, and each higher timeout has one more. */
static const u32 resend_ms[] = { 20, 40, 70, 140, 240, 440, 980, 1800, 3900, 8200, 16800, 33000, 67000, 136000 };

/* Counts what has happened since the last call. The caller holds the lock. */
static void catch_up(struct sim_dev *dev)
{
	struct sim_black_hole *hole = &dev->black_hole;
	u32 timeout = max_t(u32, hole->timeout, LEAST_TIMEOUT);
	u32 early = 6 + timeout - LEAST_TIMEOUT;
	u32 period_ms = div_u64(2 * (4096ULL << timeout), NSEC_PER_MSEC);
	u32 now_ms = jiffies_to_msecs(jiffies - hole->began);

	for (; hole->timeout && hole->counted < early + TIMEOUTS; hole->counted++) {
		u32 step = hole->counted;

		if (now_ms < (step < early ? resend_ms[step] : resend_ms[early] + (step - early) * period_ms))
			return;
		sim_count(dev, step < early ? "roce_adp_retrans" : "local_ack_timeout_err");
		if (step < early + TIMEOUTS - 1) {
			sim_count(dev, "port_xmit_packets");
		} else {
			sim_count(dev, "req_cqe_error");
			sim_count(dev, "req_transport_retries_exceeded");
		}
	}
}

void sim_black_hole_update(struct sim_dev *dev)
{
	spin_lock(&dev->black_hole.lock);
	catch_up(dev);
	spin_unlock(&dev->black_hole.lock);
}

static int set_timeout(void *data, u64 timeout)
{
	struct sim_dev *dev = data;
	struct sim_black_hole *hole = &dev->black_hole;

	if (timeout > GREATEST_TIMEOUT)
		return -EINVAL;
	spin_lock(&hole->lock);
	catch_up(dev);
	hole->timeout = timeout;
	hole->began = jiffies;
	hole->counted = 0;
	spin_unlock(&hole->lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(black_hole_fops, NULL, set_timeout, "%llu\n");

void sim_black_hole_init(struct sim_dev *dev)
{
	spin_lock_init(&dev->black_hole.lock);
	debugfs_create_file_unsafe("black_hole", 0200, dev->dir, dev, &black_hole_fops);
}
