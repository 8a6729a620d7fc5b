"""The orientation metric through PyTorch's grid_sample, with the samples in memory order."""

from collections.abc import Iterator

from . import Peer, Run, shape_of

SAMPLES = 32768


def peers(case: str, on_gpu: bool) -> Iterator[Peer]:
    side, count = shape_of(case)[0], int(case.split()[-2])

    def with_pytorch() -> Run:
        import torch
        from scipy.spatial.transform import Rotation

        torch.manual_seed(1)
        field = torch.randn(1, 3, side, side, side, device="cuda")
        voxels = torch.randint(side**3, (SAMPLES,), device="cuda").sort().values
        points = torch.stack([voxels % side, voxels // side % side, voxels // side**2], 1)
        points = points * (2 / (side - 1)) - 1
        fixed = torch.nn.functional.normalize(torch.randn(SAMPLES, 3, device="cuda"))
        turns = Rotation.from_rotvec((torch.rand(count, 3).numpy() - 0.5) * 10, degrees=True)
        matrices = torch.tensor(turns.as_matrix(), dtype=torch.float32, device="cuda").mT
        shifts = (torch.rand(count, 1, 3, device="cuda") - 0.5) * 20 / side

        def score() -> object:
            places = (points @ matrices + shifts)[None, None]
            moving = torch.nn.functional.grid_sample(field, places, align_corners=True)[0, :, 0]
            dots = (moving * (fixed @ matrices).permute(2, 0, 1)).sum(0)
            return (dots.square() / (moving.square().sum(0) + 1e-30)).mean(1).cpu()

        return score

    if on_gpu:
        yield Peer("PyTorch", with_pytorch)
