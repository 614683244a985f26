"""A stand-in for TF Serving's batching, by the rules of its source.

`shared_batch_scheduler.h` fills batches up to their size and refuses a larger request.
`batching_session.cc` joins them and splits the reply by rows, and `batching_util.cc` pads.
"""

import re

import numpy as np


def count_rows(request):
    return len(next(iter(request.values())))


def padded(tensor, shape):
    """The padding is the first element of the whole tensor."""
    if tensor.shape[1:] == shape:
        return tensor
    if not tensor.size:
        raise RuntimeError("An empty tensor cannot be padded.")
    result = np.full((len(tensor), *shape), tensor.flat[0], tensor.dtype)
    result[tuple(map(slice, tensor.shape))] = tensor
    return result


class Batcher:
    def __init__(self, session, parameters):
        self.session = session
        self.size = int(re.search(r"max_batch_size { value: (\d+) }", parameters)[1])
        self.pads = "pad_variable_length_inputs: true" in parameters

    def answer(self, signature, requests):
        """For requests that arrive together: each one's reply, or its exception."""
        replies, batches = {}, [{}]
        for place, request in enumerate(requests):
            if count_rows(request) > self.size:
                replies[place] = RuntimeError("The request is larger than a batch.")
                continue
            if sum(map(count_rows, [*batches[-1].values(), request])) > self.size:
                batches.append({})
            batches[-1][place] = request
        for batch in filter(None, batches):
            try:
                replies |= zip(batch, self._run(signature, list(batch.values())), strict=True)
            except (RuntimeError, ValueError) as error:
                replies |= dict.fromkeys(batch, error)
        return [replies[place] for place in range(len(requests))]

    def _run(self, signature, requests):
        merged = {}
        for key in requests[0]:
            tensors = [request[key] for request in requests]
            if self.pads:
                widest = tuple(np.max([tensor.shape for tensor in tensors], axis=0)[1:])
                tensors = [padded(tensor, widest) for tensor in tensors]
            merged[key] = np.concatenate(tensors)
        reply = self.session.run(signature, merged)
        stops = np.cumsum([count_rows(request) for request in requests])
        return [
            {key: rows[stop - count_rows(request) : stop] for key, rows in reply.items()}
            for request, stop in zip(requests, stops, strict=True)
        ]
