import pytest
import torch

from custom_nets.networks.blocks.attention import ComprehensiveAttention, WindowAttention
from custom_nets.networks.blocks.spectral import filter_spectrum


@pytest.mark.parametrize("size", [(8, 8), (6, 10), (5, 7)])
def test_the_matrix_transform_is_torchs_fft(size):
    torch.manual_seed(0)
    x, gain = torch.randn(2, 3, *size), torch.randn(3, size[0], size[1] // 2 + 1, dtype=torch.complex64)
    expected = torch.fft.irfft2(torch.fft.rfft2(x, norm="ortho") * gain, size, norm="ortho")
    torch.testing.assert_close(filter_spectrum(x, gain.real, gain.imag), expected)


def test_each_window_attends_to_its_own_real_pixels_alone():
    torch.manual_seed(0)
    attention, x = WindowAttention(4), torch.randn(2, 4, 9, 16)
    for window in (x[1, :, :7, 7:14], x[1, :, 7:, 14:]):
        tokens = window.flatten(1).T
        query, (key, value) = attention.query(tokens), attention.key_value(tokens).chunk(2, 1)
        heads = [(query[:, h] @ key[:, h].T / 2**0.5).softmax(1) @ value[:, h] for h in (slice(0, 2), slice(2, 4))]
        expected = (tokens + attention.out(torch.cat(heads, 1))).T.reshape(window.shape)
        actual = attention(x, x)[1]
        torch.testing.assert_close(actual[:, :7, 7:14] if window.shape[1] == 7 else actual[:, 7:, 14:], expected)


def test_comprehensive_attention_mixes_each_column_and_row_by_its_own_map():
    torch.manual_seed(0)
    attention, x = ComprehensiveAttention(4), torch.randn(4, 3, 5)
    expected = torch.zeros_like(x)
    for w in range(5):
        expected[:, :, w] += (x[:, :, w] @ attention.column_code(x.mean(2).T) / 3**0.5).softmax(1) @ x[:, :, w]
    for h in range(3):
        expected[:, h] += (x[:, h] @ attention.row_code(x.mean(1).T) / 5**0.5).softmax(1) @ x[:, h]
    torch.testing.assert_close(attention(x[None])[0], expected)
