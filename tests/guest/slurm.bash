# SPDX-License-Identifier: MIT
# A cluster of two nodes, set up as docs/slurm.md tells an admin to, and two users with no root.
# Under scripts/vm the nodes share the guest. Under tests/cluster/vm each is one, with systemd.

# shellcheck source=tests/guest/guest.bash
source "${BASH_SOURCE[0]%/*}/guest.bash"

PREFIX=/opt/tieremu

install_slurm() {
	mkdir -p /etc/{slurm,munge} /run/munge /var/{lib,log}/munge /var/spool/{one,two,slurmctld}
	cat >/etc/slurm/slurm.conf <<-'TEXT'
		ClusterName=guest
		SlurmUser=root
		StateSaveLocation=/var/spool/slurmctld
		SlurmdSpoolDir=/var/spool/%n
		SlurmctldLogFile=/var/log/slurmctld.log
		SlurmdLogFile=/var/log/slurmd.log
		MailProg=/bin/true
		MessageTimeout=60
		MpiDefault=none
		ProctrackType=proctrack/cgroup
		TaskPlugin=task/cgroup,task/affinity
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core
		SchedulerType=sched/builtin
		SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
		AllowSpecResourcesUsage=YES
		JobAcctGatherType=jobacct_gather/cgroup
		GresTypes=gpu
		NodeName=DEFAULT Sockets=2 CoresPerSocket=2 ThreadsPerCore=1 CpuSpecList=2,3
		PartitionName=tiers Nodes=one Default=YES
		PartitionName=both Nodes=one,two
	TEXT
	printf '%s\n' CgroupPlugin=cgroup/v2 Constrain{Cores,Devices}=yes >/etc/slurm/cgroup.conf
	# Copies of /dev/full and /dev/random stand in for GPUs.
	mknod -m 666 /dev/gpu0 c 1 7
	mknod -m 666 /dev/gpu1 c 1 8
	echo 'NodeName=one Name=gpu File=/dev/gpu[0-1]' >/etc/slurm/gres.conf
}

# The checkout may lie where other users cannot look.
install_tieremu() {
	local packages=("$ROOT"/build/deps/venv/lib/python3*/site-packages)

	mkdir -p $PREFIX
	# Python compiles each file again whose time has changed.
	cp -rL --preserve=timestamps "$ROOT"/build/{bin,lib,share} $PREFIX
	cp "$ROOT"/build/tests/bin/{pages,slower} $PREFIX/bin
	python3 -m venv --without-pip --system-site-packages $PREFIX/venv
	cp -r --preserve=timestamps "${packages[0]}"/{submitit,cloudpickle,typing_extensions.py} \
		$PREFIX/venv/lib/python3*/site-packages
	chmod -R a+rX $PREFIX
}

# plugin SETTING...: each new step reads them.
plugin() {
	echo "optional $PREFIX/lib/tieremu/spank_tieremu.so $*" >/etc/slurm/plugstack.conf
}

start_with_systemd() {
	printf '%s\n' SlurmctldHost=one SlurmdTimeout=30 'NodeName=one Gres=gpu:2' NodeName=two >>/etc/slurm/slurm.conf
	mkdir -p /tmp/jobs /shared/jobs
	mount --bind /shared/jobs /tmp/jobs
	mkdir -p /etc/systemd/system/slurmctld.service.d
	printf '%s\n' '[Service]' User=root Group=root >/etc/systemd/system/slurmctld.service.d/root.conf
	systemctl daemon-reload
	systemctl start munge
	[[ $HOSTNAME != one ]] || systemctl start slurmctld
	systemctl start slurmd
}

start_by_hand() {
	cp -r "$ROOT/build/deps/slurm/usr" /
	for daemon in slurmctld slurmd slurmstepd; do ln -s $daemon-wlm /usr/sbin/$daemon; done
	printf '%s\n' SlurmctldHost=localhost SlurmdPidFile=/run/slurmd-%n.pid \
		'NodeName=one NodeHostname=localhost Port=6820 Gres=gpu:2' \
		'NodeName=two NodeHostname=localhost Port=6821' >>/etc/slurm/slurm.conf
	echo IgnoreSystemd=yes >>/etc/slurm/cgroup.conf
	# Slurm asks only for addresses of a family that the machine has, and does not count 127.0.0.1.
	ip addr add 127.0.0.2/8 dev lo
	# systemd does this on a real machine.
	mkdir $CGROUPS/system.slice
	echo +cpuset +cpu +io +memory +pids | tee $CGROUPS/{,system.slice/}cgroup.subtree_control
	mungekey
	munged --force 3>&-
	slurmctld 3>&-
	slurmd -N one 3>&-
	slurmd -N two 3>&-
}

node_is() {
	[[ $(sinfo -hp both -o %T) == "$1" ]]
}

setup_file() {
	printf '%s\n' member:*:4321:4321::/tmp:/bin/sh other:*:4322:4322::/tmp:/bin/sh >>/etc/passwd
	printf '%s\n' member:*:4321: other:*:4322: tiers:*:4400:member >>/etc/group
	install_slurm
	install_tieremu
	plugin
	if has_systemd; then start_with_systemd; else start_by_hand; fi
	tieremu up --remote-cpus keep
	if has_systemd; then
		touch "/shared/up-$HOSTNAME"
		PATIENCE=300 eventually ls /shared/up-{one,two}
	fi
	eventually node_is idle
}

teardown_file() {
	pkill 'slurm|munged'
	tieremu down && kernel_log_is_clean
}

setup() {
	plugin max-latency=5us min-local=4M group=tiers
	install -d -m 777 "/tmp/jobs/$BATS_TEST_NUMBER"
	cd "/tmp/jobs/$BATS_TEST_NUMBER" || return
}

teardown() {
	[[ $BATS_TEST_COMPLETED ]] || tail -n 30 /var/log/slurmd.log ./*.out
	scancel --user member
	eventually node_is idle
	no_steps
	kernel_log_is_clean
}

# as USER CMD...
as() {
	setpriv --reuid "$1" --regid "$1" --init-groups env -i HOME="$PWD" \
		PATH=$PREFIX/bin:/usr/bin:/bin TIEREMU_PYTHON=$PREFIX/venv/bin/python "${@:2}" 3>&-
}

no_steps() {
	[[ -z $(ls $CONFIG/jobs && find /run/tieremu -path '*/jobs/*' && find $CGROUPS -name 'job_*') ]] &&
		! pgrep -f 'tieremu slurm-step'
}
