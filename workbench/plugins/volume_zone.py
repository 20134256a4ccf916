from workbench.framework.plugin import BuiltIn


class VolumeZone(BuiltIn):
    pass
