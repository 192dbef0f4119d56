"""Whether a model has seen a photo in training, which makes any score on it meaningless."""

from custom_nets.analysis.model_info import ModelInfo
from custom_nets.imaging.hashing import as_words, copies, picture_hash
from custom_nets.imaging.photos import Photo
from custom_nets.imaging.pictures import PUBLIC_ID


class TrainingPhotos:
    def __init__(self, info: ModelInfo) -> None:
        entries = [entry.partition(" ") for entry in info.training_photos]
        self._hashes = as_words([digits for digits, _, _ in entries])
        self._ids = {name.upper() for _, _, name in entries if PUBLIC_ID.fullmatch(name)}

    def include(self, name: str, photo: Photo) -> bool:
        return name.upper() in self._ids or bool(copies(picture_hash(photo.pixels), self._hashes))
