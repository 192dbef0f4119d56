"""Whole processes that turn large JPEGs into masks."""

from collections.abc import Iterator

from benchmarks.timing import DERMSEG, PEER_ENVIRONMENT, Data, Row, Work, large_photos, python
from custom_nets.networks.bundle import Bundle


def rows(data: Data) -> Iterator[Row]:
    photos, outputs = large_photos(data.full_size, data.scratch / "photos"), data.new_folders()

    def process(*arguments: object, **environment: str) -> Work:
        """Its last argument is a new output folder."""
        return lambda: python(*arguments, next(outputs), **environment)

    command = process(*DERMSEG, "segment", photos, "--no-report", "-o")
    config = ["--config_file", Bundle.find("skinformer").root / "configs/inference.json"]
    bundle = process("-m", "monai.bundle", "run", *config, "--dataset_dir", photos, "--report", "false", "--output_dir")
    stock, script = (
        process("-m", "benchmarks.peers.segmenting", peer, photos, **PEER_ENVIRONMENT) for peer in ("stock", "script")
    )
    one = process(*DERMSEG, "segment", photos / "1.jpg", "--no-report", "-o")
    yield Row("One photo from a cold process", "`import monai` alone", one, process("-c", "import monai"))
    # That row has made the export and filled the file cache, and a whole process has nothing else to warm.
    yield Row("90 JPEGs by the command", "MONAI's stock chain", command, stock, warm_up=False)
    yield Row("90 JPEGs by the bundle", "MONAI's stock chain", bundle, stock, warm_up=False)
    yield Row("90 JPEGs by the command", "A careful script", command, script, warm_up=False)
    yield Row("90 JPEGs with the report", "Without it", process(*DERMSEG, "segment", photos, "-o"), command, False)
