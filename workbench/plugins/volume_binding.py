from workbench.framework.plugin import BuiltIn


class VolumeBinding(BuiltIn):
    pass
