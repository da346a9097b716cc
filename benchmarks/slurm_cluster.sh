#!/usr/bin/env bash
# Run a command beside a private one-node Slurm on loopback. Needs root, and Debian's slurm-wlm and munge.
#
#     benchmarks/slurm_cluster.sh python benchmarks/slurm.py
set -euo pipefail

home=$(mktemp -d)
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$home/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF

# The daemons listen on whatever the host name resolves to.
if [[ $(getent ahostsv4 "$(hostname)") != 127.0.0.1\ * ]]; then
    echo "$(hostname) must resolve to 127.0.0.1, or Slurm would listen beyond loopback" >&2
    exit 1
fi

daemons=()
trap 'scancel --me || true; sleep 2; kill "${daemons[@]}"; wait; rm -rf "$home"' EXIT
mungekey --create --keyfile="$home/munge.key"
munged --foreground --force --socket="$home/munge.socket" --key-file="$home/munge.key" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" >"$home/munged.log" 2>&1 &
daemons+=($!)
sleep 1
for daemon in slurmctld slurmd; do
    "$daemon" -D >"$home/$daemon.log" 2>&1 &
    daemons+=($!)
done
for _ in $(seq 30); do
    [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]] && break
    sleep 1
done
[[ $(sinfo --noheader --format=%t) == idle ]] || { tail "$home"/*.log >&2; exit 1; }
"$@"
