import pytest
import torch

from custom_nets import workflows
from tests.support import disc

LABEL = torch.from_numpy(disc((64, 64), (22, 38), 12)).float().expand(16, 1, -1, -1)


def test_photo_and_mask_move_together_and_the_lesion_stays_in_view():
    torch.manual_seed(0)
    steps = [workflows.RandFlips(), workflows.RandWarp(zoom=(0.75, 1.6), stretch=0.15, shift=0.15)]
    image, label = workflows.Augment(steps)(LABEL.expand(-1, 3, -1, -1), LABEL)
    torch.testing.assert_close(image[:, :1], label)
    assert label.sum((1, 2, 3)).min() > 0.4 * LABEL[0].sum()
    assert len(label.unique(dim=0)) == 16


@pytest.mark.parametrize("name", ["RandColour", "RandFocus", "RandHair", "RandInk", "RandRuler", "RandDarkCorners"])
def test_what_is_drawn_on_changes_the_photo_and_not_the_mask(name):
    torch.manual_seed(0)
    photo = 0.8 - 0.5 * LABEL.expand(-1, 3, -1, -1)
    image, label = workflows.Augment([getattr(workflows, name)()])(photo, LABEL)
    assert torch.equal(label, LABEL)
    assert (image - photo).abs().amax((1, 2, 3)).median() > 0.03
    assert 0 <= image.min() <= image.max() <= 1
