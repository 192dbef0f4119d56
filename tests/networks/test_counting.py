import pytest
import torch
from torch.nn import functional as F

from custom_nets.networks.blocks.counting import StatisticalCounting, quantise


def dense(aggregate, levels):
    """Eq. 1 to 6 for one map, comparing every pixel with every level."""
    values = aggregate.flatten()
    low, high = values.min(), values.max()
    edges = low + (high - low) * torch.arange(levels + 1, dtype=values.dtype)[:, None] / levels
    centres = (edges[1:] + edges[:-1]) / 2
    inside = (values >= edges[:-1]) & (values < edges[1:])
    inside[-1] |= values == high
    kurtosis = ((values - values.mean()) / values.std(correction=1)).pow(4).mean() - 3
    return (kurtosis.abs() / torch.exp(1 - (values - centres).abs()) * inside).view(levels, *aggregate.shape)


@pytest.mark.parametrize("levels", [64, 256])
def test_counting_pooling_and_projection_match_the_dense_formula_in_values_and_gradients(levels):
    torch.manual_seed(0)
    maps = torch.randn(3, 12, 8, dtype=torch.float64).sigmoid().requires_grad_()
    weight = torch.randn(levels, 5, dtype=torch.float64)
    sparse, full = quantise(maps, levels), torch.stack([dense(one, levels) for one in maps])
    for ours, expected in [
        (sparse.pooled(12, 8), full),
        (sparse.pooled(3, 4), F.avg_pool2d(full, (4, 2))),
        (sparse.pooled(1, 1), full.mean((2, 3), keepdim=True)),
        (sparse.projected(weight), F.conv2d(full, weight.T[..., None, None])),
    ]:
        torch.testing.assert_close(ours, expected)
        probe = torch.randn_like(expected)
        torch.testing.assert_close(
            *(torch.autograd.grad(out, maps, probe, retain_graph=True) for out in (ours, expected))
        )


@pytest.mark.parametrize("brightness", [0.0, 0.7])
def test_a_blank_picture_counts_nothing_and_has_finite_gradients(brightness):
    counting, blank = StatisticalCounting(4, 64), torch.full((1, 4, 16, 16), brightness, requires_grad=True)
    value = counting(blank).value
    value.sum().backward()
    assert not value.any()
    assert all(tensor.grad.isfinite().all() for tensor in (blank, *counting.parameters()))


def test_an_image_does_not_depend_on_its_batch_even_in_training():
    torch.manual_seed(0)
    counting, batch = StatisticalCounting(4, 64).double().train(), torch.randn(3, 4, 8, 8).double()
    torch.testing.assert_close(counting(batch).pooled(8, 8)[:1], counting(batch[:1]).pooled(8, 8))


def test_levels_stay_float32_under_autocast():
    torch.manual_seed(0)
    with torch.autocast("cpu", torch.bfloat16):
        levels = StatisticalCounting(4, 256)(torch.randn(1, 4, 64, 64))
    assert levels.value.dtype == torch.float32
    assert len(levels.level.unique()) > 170
