"""The folder that holds a tuning's answer."""

from workbench.objects.folders import OutputFolder


class TuningFolder(OutputFolder):
    record, format = "tuning.json", "workbench-tuning/1"
    names = ("config.yaml", "flags.txt", "trials.parquet", "front.png")
    private = ("config.yaml",)  # it can hold the keys by which the scheduler reaches its extenders
