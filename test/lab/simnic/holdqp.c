// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds queue pairs on a simnic device until it is killed. libibverbs has no
 * provider for that device, so this writes the kernel's commands itself.
 *
 * Usage: holdqp DEVICE_FILE rc|driver QUEUE_PAIRS THREADS
 * Unless THREADS is 0, each of that many threads makes QUEUE_PAIRS and then exits.
 * Prints "ready" when all exist, in state RTS. SIGUSR1 moves the last one to ERR.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MASK_STATE = 1 << 0, MASK_PORT = 1 << 5 };
enum { STATE_INIT = 1, STATE_RTS = 3, STATE_ERR = 6 };

static int device, queue_pairs;
static uint32_t pd, cq, qp;
static uint8_t type;

static void command(uint32_t number, const void *request, size_t size, size_t response_size)
{
	struct ib_uverbs_cmd_hdr header = { number, (sizeof(header) + size) / 4, response_size / 4 };
	char message[sizeof(header) + size];

	memcpy(message, &header, sizeof(header));
	memcpy(message + sizeof(header), request, size);
	if (write(device, message, sizeof(message)) < 0)
		err(1, "command %u", number);
}

/* Sends a request that has a response, and gives that. */
#define CALL(NUMBER, name, ...) ({ \
	struct ib_uverbs_##name##_resp response; \
	struct ib_uverbs_##name request = { .response = (uintptr_t)&response, __VA_ARGS__ }; \
	command(IB_USER_VERBS_CMD_##NUMBER, &request, sizeof(request), sizeof(response)); \
	response; \
})

static void set_state(uint8_t state, uint32_t mask)
{
	struct ib_uverbs_modify_qp request = { .qp_handle = qp, .attr_mask = mask, .qp_state = state, .port_num = 1 };

	command(IB_USER_VERBS_CMD_MODIFY_QP, &request, sizeof(request), 0);
}

static void *make_queue_pairs(void *unused)
{
	for (int i = 0; i < queue_pairs; i++) {
		qp = CALL(CREATE_QP, create_qp, .pd_handle = pd, .send_cq_handle = cq,
			  .recv_cq_handle = cq, .qp_type = type).qp_handle;
		set_state(STATE_INIT, MASK_STATE | MASK_PORT); /* binds a counter set */
		set_state(STATE_RTS, MASK_STATE);
	}
	return unused;
}

static void lose_connection(int signal)
{
	set_state(STATE_ERR, MASK_STATE);
}

int main(int argc, char **argv)
{
	int threads;

	if (argc != 5)
		errx(2, "usage: holdqp DEVICE_FILE rc|driver QUEUE_PAIRS THREADS");
	type = strcmp(argv[2], "driver") ? IB_UVERBS_QPT_RC : IB_UVERBS_QPT_DRIVER;
	queue_pairs = atoi(argv[3]);
	threads = atoi(argv[4]);
	device = open(argv[1], O_RDWR);
	if (device < 0)
		err(1, "%s", argv[1]);

	CALL(GET_CONTEXT, get_context);
	pd = CALL(ALLOC_PD, alloc_pd).pd_handle;
	cq = CALL(CREATE_CQ, create_cq, .cqe = 1, .comp_channel = -1).cq_handle;
	CALL(REG_MR, reg_mr, .pd_handle = pd, .length = 1 << 20);

	if (!threads)
		make_queue_pairs(NULL);
	for (int i = 0; i < threads; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, make_queue_pairs, NULL) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	}
	signal(SIGUSR1, lose_connection);
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}
