import voxkern


def test_the_device_passes_every_family(context):
    checks = voxkern.selftest(context=context)
    assert {"filter", "resample", "conebeam"} < {check.family for check in checks}
    assert all(check.passed and check.error <= check.tolerance for check in checks)
