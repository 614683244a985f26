"""Serves an oracle to keras-tuner's workers."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from keras_treenlp.compat.tuner_internals import add_oracle_service
from keras_treenlp.errors import InputError
from keras_treenlp.tuning.oracles import RecordedOracle


def chief_address() -> str:
    return f"{os.environ['KERASTUNER_ORACLE_IP']}:{os.environ['KERASTUNER_ORACLE_PORT']}"


def serve(oracle: RecordedOracle) -> None:
    """Runs keras-tuner's service until the last trial is in.

    Its own `start_server` would share a port with another chief without a word, and wait for ever
    for a worker that died between trials.
    """
    with ThreadPoolExecutor(max_workers=1) as thread:
        server = grpc.server(thread, options=[("grpc.so_reuseport", 0)])
        service = add_oracle_service(oracle, server)
        try:
            server.add_insecure_port(chief_address())
        except RuntimeError as error:
            raise InputError(
                f"The chief cannot listen on {chief_address()}. Set KERASTUNER_ORACLE_IP to an "
                "address of this machine, and KERASTUNER_ORACLE_PORT to a free port."
            ) from error
        server.start()
        try:
            while not service.stop_triggered or oracle.ongoing_trials:
                time.sleep(0.1)
            # Each worker asks once more, to hear that the search is over.
            patience = time.monotonic() + 10
            while oracle.tuner_ids and time.monotonic() < patience:
                time.sleep(0.1)
        finally:
            server.stop(grace=5).wait()
