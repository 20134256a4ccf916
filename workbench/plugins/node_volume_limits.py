from workbench.framework.plugin import BuiltIn


class NodeVolumeLimits(BuiltIn):
    pass
