"""`dermseg data check`: what a data set holds and what is wrong with it, before anyone trains."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from custom_nets.data.cache import Reduced, reduce_case
from custom_nets.data.duplicates import find_duplicates
from custom_nets.data.layouts import cases_of, pair_folder
from custom_nets.errors import InputError
from custom_nets.imaging.photos import DEFAULT_SIZE
from custom_nets.imaging.pictures import PUBLIC_ID
from custom_nets.parallel import try_each


@dataclass
class Findings:
    found: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Files that stop training.
    leaks: list[str] = field(default_factory=list)  # Between splits or data sets.
    notes: list[str] = field(default_factory=list)


def check_datasets(roots: Sequence[Path]) -> Findings:
    findings = Findings()
    places: dict[Reduced, str] = {}
    for root in roots:
        for reduced in _check_files(root, findings):
            places[reduced] = " ".join(filter(None, [str(root) if len(roots) > 1 else "", reduced.case.split]))
    for (first, second), reason in _related(list(places)).items():
        names = [
            reduced.case.name + (f" ({places[reduced]})" if places[reduced] else "") for reduced in (first, second)
        ]
        if places[first] != places[second]:
            findings.leaks.append(f"{names[0]} and {names[1]}: {reason}")
        elif reason != "the same lesion_id":
            findings.notes.append(f"{names[0]} and {names[1]}: {reason}")
    return findings


def _check_files(root: Path, findings: Findings) -> Iterator[Reduced]:
    pairing = pair_folder(root)
    cases = cases_of(root, pairing)
    splits = ", ".join(f"{count} {split or 'in no split'}" for split, count in Counter(c.split for c in cases).items())
    lesions = len({case.lesion for case in cases} - {None})
    findings.found.append(
        f"{root}: {len(cases)} photos with masks ({splits or 'none'})" + (f", of {lesions} lesions" if lesions else "")
    )
    if not cases:
        findings.problems.append(f"{root} has no photo with a mask. It should hold images/ and masks/.")
    findings.problems += [f"{photo.path} has no mask." for photo in pairing.missing]
    findings.problems += [f"{photo.path} fits several masks or shares one." for photo in pairing.ambiguous]
    findings.problems += [f"{mask.path} has no photo." for mask in pairing.unused if not pairing.ambiguous]
    for result in try_each(lambda case: reduce_case(case, DEFAULT_SIZE), cases, "Reading photos"):
        if isinstance(result, InputError):
            findings.problems.append(str(result))
            continue
        if not result.pixels()[3].any():
            findings.notes.append(f"{result.case.mask} is empty, so its photo counts as healthy skin.")
        yield result


def _related(photos: Sequence[Reduced]) -> dict[tuple[Reduced, Reduced], str]:
    reasons = {
        (min(pair), max(pair)): "the same picture, or a second shot of it" for pair in find_duplicates(photos, photos)
    }
    groups: dict[tuple[str, str], list[int]] = {}
    for index, reduced in enumerate(photos):
        name = reduced.case.name.rpartition("/")[2]
        if PUBLIC_ID.fullmatch(name):
            groups.setdefault(("the same id", name.upper()), []).append(index)
        if reduced.case.lesion:
            groups.setdefault(("the same lesion_id", reduced.case.lesion), []).append(index)
    for (reason, _), members in groups.items():
        reasons |= dict.fromkeys(combinations(members, 2), reason)
    return {(photos[first], photos[second]): reasons[first, second] for first, second in sorted(reasons)}
