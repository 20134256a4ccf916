import pytest

PODS = """\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
train,8000,32768,8,1000,V100|A10|V100,Burstable,Running,0,90000,100
infer,1500,1000,1,250,,LS,Running,600,1200,600
never,1000,1024,1,1000,,BE,Pending,50000,50300,
blink,2000,2048,0,0,,BE,Failed,50600,50610,50610
"""
NODES = """\
sn,cpu_milli,memory_mib,gpu,model
plain,32000,262144,0,
small,16000,65536,2,T4
large,96000,393216,8,V100
"""


@pytest.fixture
def trace(tmp_path):
    """A made-up pod list and node list, in the openb trace's form."""
    folder = tmp_path / "trace"
    folder.mkdir()
    pods, nodes = folder / "openb_pod_list_default.csv", folder / "openb_node_list_all_node.csv"
    pods.write_text(PODS)
    nodes.write_text(NODES)
    return pods, nodes
