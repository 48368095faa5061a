// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/tieremu-heat. Root writes a user and a job's cgroup to it; the job is then profiled until
 * the file is closed, and reads give whole rounds. A read never waits. The rounds hold a program's
 * addresses, so they are not in configfs, which anyone may read.
 *
 * A reader that moves pages by those rounds tells of that here, so that the link carries them.
 */
#include <linux/cred.h>
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "heat/heat.h"
#include "link/link.h"

#define ROUNDS_PER_CPU 32

struct heat {
	struct slots panels;
	/* Who reads the rounds. Changed only while no tick profiles the job. */
	struct pid_namespace *pids;
	kuid_t user;
	raw_spinlock_t add_lock;
	struct mutex read_mutex;
	/* When the link will have carried the last moves: promotions, and demotions. */
	u64 carried_ns[2];
	struct kfifo queue;
	void *buffer;
};

extern struct mechanism_ops heat_ops;

/* Holds NULL until the job is first profiled. */
static struct heat **heat_of(const struct job *job)
{
	return job_state(job, &heat_ops);
}

static void heat_free(struct heat *heat)
{
	if (!heat)
		return;
	slots_free(&heat->panels);
	put_pid_ns(heat->pids);
	kvfree(heat->buffer);
	kfree(heat);
}

static struct heat *heat_create(const struct job *job)
{
	size_t bytes =
		roundup_pow_of_two(ROUNDS_PER_CPU * num_online_cpus() * sizeof(struct heat_round));
	struct heat *heat = kzalloc(sizeof(*heat), GFP_KERNEL);
	struct mem_cgroup *writers;
	bool made;

	if (!heat)
		return NULL;
	heat->pids = get_pid_ns(task_active_pid_ns(current));
	raw_spin_lock_init(&heat->add_lock);
	mutex_init(&heat->read_mutex);
	writers = set_active_memcg(job->memcg);
	heat->buffer = kvmalloc(bytes, GFP_JOB_TABLE);
	made = heat->buffer && !heat_prepare(&heat->panels);
	set_active_memcg(writers);
	if (made && !kfifo_init(&heat->queue, heat->buffer, bytes))
		return heat;
	heat_free(heat);
	return NULL;
}

/*
 * As for ptrace: a set-user-ID program, one under sudo, or one that was handed capabilities, is in
 * the job and is not the user's. Capabilities within a container do not count.
 */
static bool may_see_current(kuid_t user)
{
	const struct cred *cred = current_cred();

	if (uid_eq(user, GLOBAL_ROOT_UID))
		return true;
	if (cred->user_ns == &init_user_ns && !cap_isclear(cred->cap_permitted))
		return false;
	return uid_eq(user, cred->uid) && uid_eq(user, cred->euid) && uid_eq(user, cred->suid) &&
	       current_is_dumpable();
}

static u64 observe(struct job *job, struct account *account)
{
	struct heat *heat = *heat_of(job);

	return may_see_current(heat->user) ? heat_tick(job, &heat->panels, account) : 0;
}

/* For the timer. */
void heat_add(struct job *job, struct heat_round *round)
{
	struct heat *heat = *heat_of(job);

	round->pid = task_tgid_nr_ns(current, heat->pids);
	raw_spin_lock(&heat->add_lock);
	if (kfifo_avail(&heat->queue) >= sizeof(*round))
		kfifo_in(&heat->queue, round, sizeof(*round));
	else
		job_count(job, lost_rounds, 1);
	raw_spin_unlock(&heat->add_lock);
}

static int choose_job(struct file *file, kuid_t user, const char *path)
{
	struct job *job = job_on(path);
	struct heat *heat;
	int error;

	/* The file is handed to a user, who must not point it at another job. */
	if (file->private_data)
		return refuse(EBUSY, "a heat file keeps its job; open another\n");
	if (!job || job->paged)
		return refuse(ENOENT, "no direct job runs on %s; give its cgroup file's text\n",
			      path);
	if (timing_of(job)->observer)
		return refuse(EBUSY, "the job on %s is being profiled; wait for that\n", path);
	heat = *heat_of(job) ?: heat_create(job);
	if (!heat)
		return -ENOMEM;
	WRITE_ONCE(*heat_of(job), heat);
	/* The ticks that still worked for the last reader end first. */
	synchronize_rcu();
	kfifo_reset(&heat->queue);
	heat->user = user;
	put_pid_ns(heat->pids);
	heat->pids = get_pid_ns(task_active_pid_ns(current));
	error = timing_observe(job, observe);
	if (error)
		return error;
	config_item_get(&job->item);
	/* Pairs with the acquire in heat_read(). */
	smp_store_release(&file->private_data, job);
	return 0;
}

static ssize_t heat_write(struct file *file, const char __user *text, size_t count, loff_t *offset)
{
	char *line = count < PATH_MAX ? memdup_user_nul(text, count) : ERR_PTR(-ENAMETOOLONG);
	unsigned int uid, length;
	int error;

	if (IS_ERR(line))
		return PTR_ERR(line);
	mutex_lock(&job_mutex);
	if (sscanf(line, "%u %n", &uid, &length) == 1)
		error = choose_job(file, make_kuid(current_user_ns(), uid), strim(line + length));
	else
		error = refuse(EINVAL, "a heat file takes a user's number and a cgroup\n");
	mutex_unlock(&job_mutex);
	kfree(line);
	return error ?: count;
}

static ssize_t heat_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	/* Pairs with choose_job(). */
	struct job *job = smp_load_acquire(&file->private_data);
	struct heat_round *round;
	size_t done = 0;
	int error = 0;

	if (!job || count < sizeof(*round))
		return -EINVAL;
	/* Through a copy, so that a fault cannot leave half a round in the queue. */
	round = kmalloc(sizeof(*round), GFP_KERNEL);
	if (!round)
		return -ENOMEM;
	while (!error && count - done >= sizeof(*round)) {
		struct heat *heat = *heat_of(job);
		bool taken;

		mutex_lock(&heat->read_mutex);
		taken = kfifo_out(&heat->queue, round, sizeof(*round));
		mutex_unlock(&heat->read_mutex);
		if (!taken)
			break;
		if (copy_to_user(to + done, round, sizeof(*round)))
			error = -EFAULT;
		else
			done += sizeof(*round);
	}
	kfree(round);
	return done ? done : error;
}

/* One batch at a time for each running job, so that no user can book the link far ahead. */
static long heat_ioctl(struct file *file, unsigned int command, unsigned long pages)
{
	/* Pairs with choose_job(). */
	struct job *job = smp_load_acquire(&file->private_data);
	bool demoted = command == HEAT_DEMOTED;
	u64 now = ktime_get_ns(), left_ns;
	struct heat *heat;

	if (!demoted && command != HEAT_PROMOTED)
		return -ENOTTY;
	if (!job || pages > MAX_MOVED_PAGES)
		return -EINVAL;
	if (!READ_ONCE(job->cgroup))
		return -ESRCH;
	heat = *heat_of(job);
	mutex_lock(&heat->read_mutex);
	left_ns = heat->carried_ns[demoted] - min(heat->carried_ns[demoted], now);
	if (!left_ns && pages) {
		heat->carried_ns[demoted] = link_move(pages * PAGE_SIZE, demoted, now);
		if (demoted)
			job_count(job, link_write_bytes, pages * PAGE_SIZE);
		else
			job_count(job, link_bytes, pages * PAGE_SIZE);
	}
	mutex_unlock(&heat->read_mutex);
	return min_t(u64, DIV_ROUND_UP(left_ns, NSEC_PER_USEC), INT_MAX);
}

static int heat_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return capable(CAP_SYS_ADMIN) ? stream_open(inode, file) : -EPERM;
}

static int heat_release(struct inode *inode, struct file *file)
{
	struct job *job = file->private_data;

	if (!job)
		return 0;
	mutex_lock(&job_mutex);
	timing_observe(job, NULL);
	mutex_unlock(&job_mutex);
	config_item_put(&job->item);
	return 0;
}

static const struct file_operations heat_operations = {
	.owner = THIS_MODULE,
	.open = heat_open,
	.release = heat_release,
	.read = heat_read,
	.write = heat_write,
	.unlocked_ioctl = heat_ioctl,
};

static struct miscdevice heat_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = HEAT_DEVICE,
	.fops = &heat_operations,
	.mode = 0600,
};

static int __init heat_init(void)
{
	return misc_register(&heat_device);
}

static void heat_exit(void)
{
	misc_deregister(&heat_device);
}

static void free_heat_of(struct job *job)
{
	heat_free(*heat_of(job));
}

MECHANISM(heat) = {
	.init = heat_init,
	.exit = heat_exit,
	.job_bytes = sizeof(struct heat *),
	.free = free_heat_of,
};
