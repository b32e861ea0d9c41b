"""The same driver over the RTL of each link."""

import numpy as np
import pytest

from tectum.events.patterns import busy_stream
from tectum.events.words import Fate
from tectum_firmware.connect import connect

LINKS = ["core", "zynq", "udp", "serial"]


@pytest.mark.parametrize("kind", LINKS)
def test_batches_of_any_size_give_the_cpus_answers(kind, simulated, model, bundle, assert_exact):
    # 2,048 and 2,774 words are transfers of 16,384 and of just over 22,188 bytes.
    sizes = [0, 1, 7, 2048, 0, 2774, 15, 17]
    events = busy_stream(model.params, sum(sizes), seed=1)
    with simulated(kind, bundle.manifest) as (link, _), connect(bundle, link) as driver:
        answers = [driver.process(batch) for batch in np.split(events, np.cumsum(sizes)[:-1])]
        counters = driver.counters()
    expected = assert_exact(model, events, *answers)
    assert [len(answer.results) for answer in answers] == sizes
    assert expected.reports["found"].any()
    assert counters["received"] == np.count_nonzero(events["p"] < 2)
    assert counters["processed"] == len(expected.labels)
    assert counters["filtered"] == np.count_nonzero(expected.fates == Fate.FILTERED)
    assert counters["dropped"] == np.count_nonzero(expected.fates == Fate.DROPPED) > 0
