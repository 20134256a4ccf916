from workbench.framework.plugin import BuiltIn


class VolumeRestrictions(BuiltIn):
    pass
