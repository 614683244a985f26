"""Runs `treenlp tune` as one keras-tuner chief and several workers on this machine.

    python tuning/launch.py --workers 4 sst --model rntn --out search --trials 40

Every argument but --workers goes to `treenlp tune`. The chief listens on 127.0.0.1 only.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import time

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def wait_for(chief: subprocess.Popen[bytes], workers: list[subprocess.Popen[bytes]]) -> int:
    """Gives the status to exit with. The chief would wait for ever for a dead worker's trial."""
    while chief.poll() is None:
        for number, worker in enumerate(workers, 1):
            if status := worker.poll():
                print(f"Worker {number} failed. The same command resumes.", file=sys.stderr)
                return max(status, 1)
        time.sleep(0.1)
    return chief.returncode if chief.returncode >= 0 else 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--workers", type=int, default=2, metavar="N", help="By default 2.")
    options, arguments = parser.parse_known_args()
    if options.workers < 1:
        parser.error("--workers must be at least 1.")
    if "-" in arguments:
        parser.error("Several processes cannot share standard input. Name a file.")

    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    environment = {
        # Training runs two loops side by side, so each gets half of a worker's cores.
        "TF_NUM_INTRAOP_THREADS": str(max(cores // options.workers // 2, 1)),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        **os.environ,
        "KERASTUNER_ORACLE_IP": LOOPBACK,
        "KERASTUNER_ORACLE_PORT": str(free_port()),
        "no_grpc_proxy": LOOPBACK,
    }
    command = [sys.executable, "-m", "keras_treenlp", "tune", *arguments]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    processes: list[subprocess.Popen[bytes]] = []
    try:
        for name in ["chief", *(f"worker{number + 1}" for number in range(options.workers))]:
            named = environment | {"KERASTUNER_TUNER_ID": name}
            processes.append(subprocess.Popen(command, env=named))
        return wait_for(processes[0], processes[1:])
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        for process in processes:
            process.kill()
            process.wait()


if __name__ == "__main__":
    sys.exit(main())
