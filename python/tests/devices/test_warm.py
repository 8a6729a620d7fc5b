import numpy as np
import pytest

import voxkern as vk


def test_a_warmed_cache_serves_a_new_context(tmp_path):
    fractions = []
    first = vk.Context(cache_dir=tmp_path)
    vk.warm("blur", dtypes=[np.float32], progress=fractions.append, context=first)
    assert fractions[-1] == 1
    assert first.counters()["programs_built"] > 0

    second = vk.Context(cache_dir=tmp_path)
    vk.gaussian(np.ones((5, 6, 7), np.float32), 1.3, context=second)
    assert second.counters()["programs_built"] == 0


def test_an_unknown_job_is_named_beside_the_known_ones():
    assert {"blur", "register"} <= set(vk.warm_jobs())
    with pytest.raises(ValueError, match=r"no job 'blurr'.*register"):
        vk.warm(["blur", "blurr"])
