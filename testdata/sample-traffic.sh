#!/bin/sh
# Moves the counters of the SAMPLE host that sample-host.sh wrote, until it is
# stopped. The bad link, mlx5_5, carries less than the others and counts errors.
set -eu
root=${1:?usage: sample-traffic.sh DIRECTORY}
trap 'exit 0' TERM

# The collector reads at any moment, so a file is overwritten and never truncated.
# A rising number covers all the digits of the one before.
add() { # AMOUNT FILE...
  amount=$1
  shift
  for file; do
    read -r value <"$port/$file"
    echo $((value + amount)) 1<>"$port/$file"
  done
}

# Adds a tenth of a second of traffic. The data counters count 4-byte words.
carry() { # rcv|xmit GIGABITS-PER-SECOND
  words=$(($2 * 1000000000 / 32 / 10))
  add $words "counters/port_$1_data"
  add $((words / 1010)) "counters/port_$1_packets" "counters/unicast_$1_packets"
}

tick=0
while sleep 0.1; do
  tick=$((tick + 1))
  n=0
  for peak in 342 318 351 296 334 127 309 327; do
    port=$root/sys/class/infiniband/mlx5_$n/ports/1
    # Like the steps of a training job, the load swings between 60% and 100% of the
    # peak. Each link is at another point of that swing.
    swing=$(((tick + 23 * n) % 160 - 80))
    rate=$((peak * (200 - ${swing#-}) / 200))
    carry rcv $rate
    carry xmit $((rate * (93 + n * 3 % 8) / 100))
    n=$((n + 1))
  done

  port=$root/sys/class/infiniband/mlx5_5/ports/1
  add $((tick % 7)) counters/symbol_error
  add $((tick % 9 == 0)) counters/port_rcv_errors
  add $((tick % 3)) hw_counters/packet_seq_err hw_counters/out_of_sequence
done
