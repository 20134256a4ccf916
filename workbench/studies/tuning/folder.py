"""The folder that holds a tuning's answer."""

from pathlib import Path

from workbench.model.folders import OutputFolder


class TuningFolder(OutputFolder):
    record, format = "tuning.json", "workbench-tuning/1"
    names = ("config.yaml", "flags.txt", "trials.parquet", "front.png")
    private = ("config.yaml",)  # it can hold the keys by which the scheduler reaches its extenders

    def looks_like_ours(self, file: Path) -> bool:
        """People edit what they deploy, and without a checksum that cannot be seen."""
        return file.name not in ("config.yaml", "flags.txt")
