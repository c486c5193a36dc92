// Opens a device on a thread that exits, and prints "holding" once that is done.
// It then waits to be killed.
//
// Usage: orphan DEVICE [pin]
//
// With "pin" it also registers a page of memory.
#include <err.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *open_device(void *name)
{
	for (struct ibv_device **device = ibv_get_device_list(NULL); device && *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return ibv_open_device(*device);
	return NULL;
}

int main(int argc, char **argv)
{
	static char page[4096];
	pthread_t thread;
	void *context = NULL;
	if (argc < 2 || pthread_create(&thread, NULL, open_device, argv[1]) || pthread_join(thread, &context) || !context)
		errx(1, "cannot open the device");
	if (argc > 2) {
		struct ibv_pd *pd = ibv_alloc_pd(context);
		if (!pd || !ibv_reg_mr(pd, page, sizeof(page), IBV_ACCESS_LOCAL_WRITE))
			err(1, "cannot register memory");
	}
	puts("holding");
	fflush(stdout);
	pause();
}
