"""Pairs files by name, never by order: photos with masks, or truths with predictions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from custom_nets.data.discovery import Picture, name_key


@dataclass(frozen=True)
class Pairing:
    pairs: list[tuple[Picture, Picture]]
    missing: list[Picture]  # Those for which no mask was found.
    ambiguous: list[Picture]  # Those that could have several masks, or share one.
    unused: list[Picture]  # Masks that nothing asked for.


def pair_by_name(wanting: Sequence[Picture], masks: Sequence[Picture]) -> Pairing:
    """A mask has its partner's stem, with or without an ending such as `_mask`.

    Equal stems are told apart by their folders, or by a mask that has the whole name, as `a.jpg_mask.png` does.
    """
    by_key: defaultdict[str, list[Picture]] = defaultdict(list)
    for mask in masks:
        for key in {mask.key, mask.bare_key}:
            by_key[key].append(mask)

    claims: defaultdict[Picture, list[tuple[tuple[int, ...], Picture]]] = defaultdict(list)
    shelves = {picture.context for picture in wanting}
    ambiguous = []
    for picture in wanting:
        keys = [name_key(picture.path.name), picture.key, *[picture.bare_key] * picture.is_mask]
        named = next((by_key[key] for key in keys if key in by_key), [])
        fits = {mask: _fit(picture, mask) for mask in named if _may_pair(picture, mask, shelves)}
        best = [mask for mask, fit in fits.items() if fit == max(fits.values())]
        if len(best) == 1:
            claims[best[0]].append((fits[best[0]], picture))
        elif best:
            ambiguous.append(picture)

    paired = {}
    for mask, claimants in claims.items():
        closest = max(fit for fit, _ in claimants)
        winners = [picture for fit, picture in claimants if fit == closest]
        if len(winners) == 1:
            paired[winners[0]] = mask
        else:
            ambiguous += winners
    settled = {*paired, *ambiguous}
    return Pairing(
        [(picture, paired[picture]) for picture in wanting if picture in paired],
        [picture for picture in wanting if picture not in settled],
        ambiguous,
        [mask for mask in masks if mask not in claims],
    )


def unique_names(pictures: Sequence[Picture]) -> list[str]:
    """A short name for each: its stem; where that is shared, with its folders; and then with its extension."""
    names = [picture.name for picture in pictures]
    for longer in (lambda p: (p.relative.parent / p.name).as_posix(), lambda p: p.relative.as_posix()):
        counts = Counter(name.casefold() for name in names)
        names = [longer(p) if counts[name.casefold()] > 1 else name for p, name in zip(pictures, names, strict=True)]
    return names


def _may_pair(picture: Picture, mask: Picture, shelves: Collection[object]) -> bool:
    """Not across splits, and not from a folder that mirrors another folder of photos, such as another patient's."""
    elsewhere = bool(mask.context) and mask.context != picture.context and mask.context in shelves
    return len({picture.split, mask.split} - {None}) <= 1 and not elsewhere


def _fit(picture: Picture, mask: Picture) -> tuple[int, ...]:
    ours, theirs = set(picture.context), set(mask.context)
    return picture.context == mask.context, len(ours & theirs), -len(ours ^ theirs), picture.key == mask.key
