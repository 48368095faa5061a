// SPDX-License-Identifier: MIT
#include "recorders/profile/bandwidth.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/load.h"
#include "patterns/speed.h"

static struct path cache_folder(void)
{
	const char *cache = getenv("XDG_CACHE_HOME");

	return cache && *cache ? path("%s/tieremu", cache)
			       : path("%s/.cache/tieremu", getenv("HOME") ?: "/dev/null");
}

/* Changes with the machine, with each load of the module, and with the CPUs. */
static struct path key_of(const struct idset *cpus)
{
	struct stat module = { 0 };
	char boot[64] = "";

	read_text("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	stat(TIEREMU_CONFIGFS, &module);
	return path("%s %ld.%ld %s", boot, module.st_ctim.tv_sec, module.st_ctim.tv_nsec,
		    idset_text(cpus).s);
}

static json_object *measure(const struct tiers *tiers, const struct idset *cpus, const char *key)
{
	double local, remote;
	json_object *speeds;

	fputs("tieremu: measuring the bandwidth of both tiers, once\n", stderr);
	if (measure_bandwidth(cpus, &tiers->local_nodes, &local) ||
	    measure_bandwidth(cpus, &tiers->remote_nodes, &remote))
		return NULL;
	speeds = json_object_new_object();
	json_put_text(speeds, "key", key);
	json_put_double(speeds, "local_bytes_per_s", local);
	json_put_double(speeds, "remote_bytes_per_s", remote);
	return speeds;
}

int tier_bandwidths(const struct tiers *tiers, const struct idset *cpus, uint64_t link_bytes_per_s,
		    struct bandwidths *bandwidths)
{
	struct path folder = cache_folder(), key = key_of(cpus), file;
	char host[HOST_NAME_MAX + 1] = "";
	json_object *speeds;

	gethostname(host, HOST_NAME_MAX);
	file = path("%s/bandwidth-%s.json", folder.s, host);
	speeds = json_load(file.s);
	if (strcmp(json_get_text(speeds, "key"), key.s) != 0) {
		struct load_mark start = load_mark();

		json_object_put(speeds);
		speeds = measure(tiers, cpus, key.s);
		if (!speeds)
			return -1;
		if (!was_busy_since(start) && !make_folders(folder.s, &(struct new_folders){ 0 }))
			json_save(speeds, file.s);
	}
	bandwidths->local_bytes_per_s = json_get_double(speeds, "local_bytes_per_s");
	bandwidths->remote_bytes_per_s =
		fmin(json_get_double(speeds, "remote_bytes_per_s"), link_bytes_per_s);
	json_object_put(speeds);
	return 0;
}
