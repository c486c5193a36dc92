// Holds verbs objects until it is killed, and prints "holding" once it has them.
//
// Usage: hold [-t] DEVICE COUNT [DEVICE COUNT]...
//
// On each device it makes one context, protection domain, completion queue and
// shared receive queue, one memory region of 64 KiB, and COUNT queue pairs in
// state INIT. With -t a thread makes the queue pairs and the region, and exits.
#include <err.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(call) ({ __auto_type result = (call); if (!result) err(1, "%s", #call); result; })

enum { REGION = 64 << 10 };

struct holding {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	int queue_pairs;
};

static void *fill(void *argument)
{
	struct holding *h = argument;
	MUST(ibv_reg_mr(h->pd, MUST(malloc(REGION)), REGION, IBV_ACCESS_LOCAL_WRITE));
	for (int i = 0; i < h->queue_pairs; i++) {
		struct ibv_qp_init_attr shape = {
			.send_cq = h->cq, .recv_cq = h->cq, .qp_type = IBV_QPT_RC,
			.cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
		};
		struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT, .port_num = 1};
		struct ibv_qp *qp = MUST(ibv_create_qp(h->pd, &shape));
		MUST(!ibv_modify_qp(qp, &init, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	}
	return NULL;
}

static struct ibv_device *find(const char *name)
{
	for (struct ibv_device **device = MUST(ibv_get_device_list(NULL)); *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return *device;
	errx(1, "no device %s", name);
}

int main(int argc, char **argv)
{
	int threaded = argc > 1 && !strcmp(argv[1], "-t");
	for (int i = 1 + threaded; i + 1 < argc; i += 2) {
		struct ibv_context *context = MUST(ibv_open_device(find(argv[i])));
		struct holding h = {
			.pd = MUST(ibv_alloc_pd(context)),
			.cq = MUST(ibv_create_cq(context, 1, NULL, NULL, 0)),
			.queue_pairs = atoi(argv[i + 1]),
		};
		MUST(ibv_create_srq(h.pd, &(struct ibv_srq_init_attr){.attr = {.max_wr = 1, .max_sge = 1}}));
		pthread_t thread;
		if (threaded)
			MUST(!pthread_create(&thread, NULL, fill, &h) && !pthread_join(thread, NULL));
		else
			fill(&h);
	}
	puts("holding");
	fflush(stdout);
	pause();
}
