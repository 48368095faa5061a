// SPDX-License-Identifier: MIT
#include "rmap/client/regions/process.h"

#include "rmap/client/core/guard.h"
#include "rmap/client/core/lost.h"
#include "rmap/client/core/run_stats.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/client/kernel/taking.h"
#include "rmap/client/pager/ahead.h"
#include "rmap/client/pager/cache.h"
#include "rmap/client/pager/exchange.h"
#include "rmap/client/pager/pager.h"
#include "rmap/client/pager/transfer.h"
#include "rmap/client/pager/watchdog.h"
#include "rmap/wire/refuse.h"

struct process process;

static bool has_ever_started;
static bool has_early_settings;
static struct settings early_settings;

void process_keep_settings(void)
{
	has_early_settings = !settings_make(&early_settings, NULL);
}

void process_prepare(void)
{
	if (own_code)
		return;
	own_code = true;
	fabric_load();
	own_code = false;
}

static int choose_settings(const struct rmap_config *config)
{
	if ((!config && has_ever_started) || !settings_make(&process.settings, config))
		return 0;
	if (config || !has_early_settings)
		return -1;
	process.settings = early_settings;
	return 0;
}

static void close_kernel(void)
{
	int error = errno;

	taking_stop();
	pages_close();
	errno = error;
}

int process_open_kernel(void)
{
	int uffd = pages_open();

	if (uffd < 0 || !taking_start())
		return uffd;
	close_kernel();
	return -1;
}

void process_start_threads(int uffd, void (*first)(void))
{
	transfers_start(&process.servers);
	exchange_start(process.settings.timeout_ns);
	ahead_start();
	/* A thread that has begun cannot be called back. */
	if (pager_start(uffd, first) || watchdog_start(&process.servers, uffd))
		lose("%s", last_error());
	process.started = has_ever_started = true;
}

int process_start(const struct rmap_config *config)
{
	int uffd;

	if (process.started) {
		/* It must be done with the sockets before the caller uses them. */
		if (pager_is_dormant()) {
			pager_lock();
			pager_unlock();
		}
		return 0;
	}
	run_stats_take_slot();
	if (choose_settings(config))
		return -1;
	uffd = process_open_kernel();
	if (uffd < 0)
		return -1;
	if (servers_connect(&process.servers, &process.settings)) {
		close_kernel();
		return -1;
	}
	cache_start(process.settings.local_bytes);
	process_start_threads(uffd, NULL);
	return 0;
}

void process_disown(void)
{
	run_stats_leave_slot();
	if (!process.started)
		return;
	process.started = false;
	/* Or the servers would keep the parent's regions for as long as the child lived. */
	servers_hang_up(&process.servers);
	close_kernel();
	pager_disown();
}
