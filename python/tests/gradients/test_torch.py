"""voxkern.torch on the CPU with each backend, and on CUDA. scripts/test-torch installs PyTorch."""

import numpy as np
import pytest

import voxkern
from support import assert_close, blurred, open_backend, rigid

torch = pytest.importorskip("torch", reason="PyTorch is not installed; see scripts/test-torch")
import voxkern.torch as vt  # noqa: E402

gradcheck, gradgradcheck = torch.autograd.gradcheck, torch.autograd.gradgradcheck
# A linear operation takes any step, and one of 1 is far above the rounding of float32.
IN_FLOAT32 = {"eps": 1.0, "atol": 1e-5, "rtol": 0}
MODES = ["mirror", "reflect", "nearest", "wrap", "constant"]

SCAN = voxkern.Scan([0, 50, 130, 200, 290], sid=60, sdd=90)
VOLUME, STACK = voxkern.Grid.centred((4, 3, 5), 2.0), voxkern.Grid.centred((5, 4, 7), 3.5)
TURN = rigid((9, -6, 14), (0.3, -0.4, 0.2))
SOURCE = voxkern.Grid((4, 5, 6), (1.5, 1.0, 0.8), (0.2, -0.3, 0.1), TURN[:3, :3][::-1])
TARGET = voxkern.Grid((3, 4, 5), 1.3, (-0.6, 0.1, 0.4))


@pytest.fixture
def cuda_device(cuda):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    return "cuda"


@pytest.fixture(params=["opencl-cpu", "cuda-cpu", "cuda-cuda"])
def device(request):
    """Where the tensors are, with each backend that can work on them as the default."""
    backend, where = request.param.split("-")
    context = contexts.get(backend) or contexts.setdefault(backend, open_backend(backend))
    if where == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no CUDA device")
    before = voxkern._context._default
    voxkern.set_default_context(context)
    yield where
    voxkern.set_default_context(before)


contexts = {}


def noise(*shape, device="cpu", seed=0, dtype=torch.float64):
    values = np.random.default_rng(seed).random(shape)
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=True)


def host(tensor):
    return tensor.detach().cpu().numpy()


def needs_doubles():
    if not voxkern.default_context().device.has_f64:
        pytest.skip("the device has no doubles")


@pytest.mark.parametrize("mode", MODES)
def test_gaussian(device, mode):
    image = noise(3, 2, 16, device=device)

    def blur(image):
        return vt.gaussian(image, (5, 6, 4.5), mode=mode, cval=0.5)

    assert_close(host(blur(image)), blurred(host(image), (5, 6, 4.5), mode, 0.5), 1e-6)
    assert gradcheck(blur, image, **IN_FLOAT32)
    assert gradgradcheck(blur, image, fast_mode=True, **IN_FLOAT32)


def test_gaussian_keeps_a_batch_of_pictures_apart(device):
    images = noise(2, 3, 5, 7, device=device, dtype=torch.float32)
    result = vt.gaussian(images, 0.7, grid=(5, 7))
    assert result.dtype == torch.float32 and result.device == images.device
    assert_close(host(result), blurred(host(images), (0, 0, 0.7, 0.7)), 1e-6)
    assert gradcheck(lambda x: vt.gaussian(x, 0.7), noise(5, 7, device=device), **IN_FLOAT32)


@pytest.mark.filterwarnings("ignore::voxkern.VoxkernWarning")  # Of noise in a tiny scan.
def test_each_projector_is_the_gradient_of_the_other(device):
    volume, stack = noise(*VOLUME.shape, device=device), noise(*STACK.shape, device=device)

    def forward(volume):
        return vt.project(volume, SCAN, STACK, grid=VOLUME)

    def adjoint(stack):
        return vt.project_adjoint(stack, SCAN, VOLUME, grid=STACK)

    plain = voxkern.project(voxkern.Image(host(volume)).with_grid(VOLUME), SCAN, STACK)
    assert np.array(plain).max() > 1
    assert_close(host(forward(volume)), plain, 1e-5)
    assert gradcheck(forward, volume, **IN_FLOAT32)
    assert gradcheck(adjoint, stack, **IN_FLOAT32)
    assert gradgradcheck(forward, volume, fast_mode=True, **IN_FLOAT32)
    (gradient,) = torch.autograd.grad(forward(volume), volume, stack)
    assert torch.equal(gradient, adjoint(stack))


def test_a_wrong_scan_is_told_once(device):
    in_radians = voxkern.Scan(np.linspace(0, 2 * np.pi, 40, endpoint=False), sid=60, sdd=90)
    volume = noise(*VOLUME.shape, device=device)
    with pytest.warns(voxkern.VoxkernWarning, match="radians") as caught:
        for _ in range(2):
            vt.project(volume, in_radians, (40, 24, 24), grid=VOLUME).sum().backward()
    assert sum("radians" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize(("order", "mode"), [(1, "constant"), (3, "nearest")])
def test_resample_by_image_transform_and_field(device, order, mode):
    needs_doubles()
    image, field = noise(*SOURCE.shape, device=device), noise(3, *TARGET.shape, device=device)
    transform = torch.tensor(TURN, requires_grad=True)
    options = {"order": order, "mode": mode, "cval": 2}

    def resample(image, transform, field):
        return vt.resample(image, transform, TARGET, grid=SOURCE, field=field, **options)

    parts = [voxkern.Image(part).with_grid(TARGET) for part in host(field)]
    placed = voxkern.Image(host(image)).with_grid(SOURCE)
    plain = np.array(voxkern.resample(placed, TURN, TARGET, field=parts, **options))
    assert mode == "nearest" or 5 < (plain == 2).sum() < 50
    assert_close(host(resample(image, transform, field)), plain, 0)
    assert gradcheck(resample, (image, transform, field), atol=1e-7, rtol=1e-6)


def test_resample_broadcasts_pictures_and_a_coarse_field(device):
    needs_doubles()
    picture, nodes = voxkern.Grid((5, 7)), voxkern.Grid((2, 3), 3.1, (0.2, 0.3))
    images, field = noise(2, 1, 5, 7, device=device), noise(2, 2, 3, device=device)
    matrices = [[[0.9, 0.1, -0.3], [-0.2, 1.1, 0.1]], [[1.0, 0.0, -0.7], [0.0, 1.0, -0.4]]]
    transforms = torch.tensor(matrices, dtype=torch.float64, device=device, requires_grad=True)

    def resample(images, transforms, field):
        return vt.resample(images, transforms, picture, grid=picture, field=field, field_grid=nodes)

    result = resample(images, transforms, field)
    assert result.shape == (2, 2, 5, 7)
    assert torch.equal(result[1, 0], resample(images[1, 0], transforms[0], field))
    assert gradcheck(resample, (images, transforms, field), atol=1e-7, rtol=1e-6)


def test_resample_matches_grid_sample_in_float32(device):
    shape = (9, 10, 37)
    image = noise(*shape, device=device, dtype=torch.float32)
    field = noise(3, *shape, device=device, seed=1, dtype=torch.float32)
    weights = noise(*shape, device=device, seed=2, dtype=torch.float32).detach()
    ours = vt.resample(image, field=3 * field - 1.5, mode="nearest")
    voxels = (
        torch.tensor(np.indices(shape)[::-1].copy(), device=device) + (3 * field - 1.5).double()
    )
    places = 2 * voxels.movedim(0, -1) / (torch.tensor(shape[::-1], device=device) - 1) - 1
    theirs = torch.nn.functional.grid_sample(
        image[None, None].double(), places[None], padding_mode="border", align_corners=True
    )[0, 0]
    assert_close(host(ours), host(theirs), 1e-6)
    gradients = [torch.autograd.grad((r * weights).sum(), (image, field)) for r in (ours, theirs)]
    for got, want in zip(*gradients, strict=True):
        assert_close(host(got), host(want), 1e-5)


def test_an_optimiser_finds_a_shift(device):
    z, y, x = np.indices((12, 14, 16))
    blob = np.exp(-((x - 8) ** 2 + (y - 7) ** 2 + (z - 6) ** 2) / 12)
    moving, truth = torch.tensor(blob, dtype=torch.float32, device=device), [1.2, -0.7, 0.4]
    fixed = vt.resample(moving, rigid((0, 0, 0), truth))
    shift = torch.zeros(3, 1, requires_grad=True)
    optimiser = torch.optim.LBFGS([shift], line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = (vt.resample(moving, torch.hstack([torch.eye(3), shift])) - fixed).square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    assert_close(host(shift)[:, 0], truth, 1e-2)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: vt.gaussian(x[None], 1), ValueError, r"pass grid=\(4, 5\) or grid=\(3, 4, 5\)"),
        (lambda x: vt.gaussian(x, 1, grid=(5, 4)), ValueError, r"\(3, 4, 5\).* has \(5, 4\)"),
        (lambda x: vt.gaussian(host(x), 1), TypeError, "pass a torch.Tensor"),
        (lambda x: vt.gaussian(x * 1j, 1), TypeError, "complex"),
        (lambda x: vt.gaussian(x, x[0, 0, 0]), TypeError, "no gradient by sigma"),
        (lambda x: vt.resample(x, torch.ones(4, 4)), ValueError, "last row"),
        (lambda x: vt.resample(x, torch.ones(4, 3)), ValueError, r"shape \(4, 3\)"),
        (lambda x: vt.resample(x, torch.zeros(3, 4)), voxkern.ArgumentError, "singular"),
        (lambda x: vt.resample(x, field=noise(3, 4, 5, 3)), ValueError, r"end in \(3, 3, 4, 5\)"),
        (lambda x: vt.resample(x, field=noise(3, 3, 4, 5), order=0), ValueError, "order 0"),
        (lambda x: vt.resample(x, torch.eye(3).expand(2, 3, 3), grid=(4, 5)), ValueError, "batch"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(noise(3, 4, 5))


@pytest.mark.filterwarnings("ignore::voxkern.VoxkernWarning")
def test_cuda_tensors_stay_there_and_follow_the_current_stream(cuda, cuda_device):
    volumes = noise(2, 15, 17, 19, device="cuda", dtype=torch.float32)  # The second is unaligned.
    fields = noise(2, 3, 15, 17, 19, device="cuda", seed=1, dtype=torch.float32)

    def delayed(tensor):
        torch.cuda._sleep(20_000_000)  # Work that is still running when ours is queued.
        return 2 * tensor

    def gradients(step):
        moved = vt.resample(step(volumes), grid=(15, 17, 19), field=step(fields))
        smooth = vt.gaussian(step(moved), 1, grid=(15, 17, 19))
        stack = vt.project(step(smooth), SCAN, (5, 31, 33), grid=(15, 17, 19))
        for tensor in (moved, smooth, stack):
            tensor.register_hook(step)
        return stack, *torch.autograd.grad(stack.square().sum(), (volumes, fields))

    # Fresh memory must not hold the right values already, so the delayed run comes first.
    cuda.reset_counters()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        on_stream = gradients(delayed)
    torch.cuda.synchronize()
    for got, want in zip(on_stream, gradients(lambda tensor: 2 * tensor), strict=True):
        assert got.is_cuda and got.abs().max() > 0 and torch.equal(got, want)
    counters = cuda.counters()
    assert counters["launches"] > 0 and counters["uploads"] == counters["downloads"] == 0
