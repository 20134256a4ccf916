from datetime import UTC, datetime

from workbench.lab.log import SchedulerLog

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC).timestamp()
POD = 'pod="default/a"'
ADDED = f'"Add event for unscheduled pod" {POD}'
POPPED = f'"Attempting to schedule pod" {POD}'


def moved(event, queue, rest=""):
    return f'"Pod moved to an internal scheduling queue" {POD} event="{event}" queue="{queue}"{rest}'


def read(tmp_path, *lines, end=60):
    path = tmp_path / "log"
    path.write_text("".join(f"I0301 12:00:{second:09.6f}    42 file.go:1] {text}\n" for second, text in lines))
    log = SchedulerLog(path, NOON)
    log.catch_up(end)
    return log.stays["default/a"]


def test_a_pod_is_refused_woken_popped_from_backoff_and_bound(tmp_path):
    (stay,) = read(
        tmp_path,
        (1.0, ADDED),
        (1.0, moved("UnschedulablePodAdd", "Active")),
        (1.1, POPPED),
        (1.2, f'"Unable to schedule pod; no fit; waiting" {POD} err="claim \\"x\\" is missing, queue=full"'),
        (
            1.3,
            moved("ScheduleAttemptFailure", "Unschedulable", ' unschedulable plugins={"VolumeZone":{},"NodePorts":{}}'),
        ),
        (1.5, moved("NodeAdd", "Backoff")),
        (1.5, moved("NodeAdd", "Backoff", " hint=1")),
        (1.6, POPPED),
        (1.7, f'"Attempting to bind pod to node" {POD} node="n1"'),
        (1.8, f'"Successfully bound pod to node" {POD} node="n1" evaluatedNodes=1'),
    )
    refused, bound = stay.attempts
    assert (refused.time, refused.result, refused.rejectors) == (1.1, "unschedulable", "NodePorts,VolumeZone")
    assert refused.message == 'claim "x" is missing, queue=full'
    assert (bound.result, bound.node, bound.decided, bound.finished) == ("scheduled", "n1", 1.7, 1.8)
    assert [move.event for move in stay.moves] == [
        "UnschedulablePodAdd",
        "ScheduleAttemptFailure",
        "NodeAdd",
        "PopFromBackoffQ",
    ]


def test_a_gated_pod_enters_the_gated_queue_once(tmp_path):
    (stay,) = read(
        tmp_path,
        (1, ADDED),
        (1, f'"Status after running PreEnqueue plugin" {POD} plugin="SchedulingGates"'),
        (1, moved("UnschedulablePodAdd", "Unschedulable").replace('queue" ', 'queue, because the pod is gated" ')),
    )
    assert [(move.queue, move.event) for move in stay.moves] == [("gated", "UnschedulablePodAdd")]


def test_a_reused_name_starts_afresh_in_the_sentences_of_1_20(tmp_path):
    added, popped = "add event for unscheduled pod default/a", "Attempting to schedule pod: default/a"
    stays = read(tmp_path, (1, added), (1, popped), (2, popped), (3, added), (4, popped))
    assert [[attempt.time for attempt in stay.attempts] for stay in stays] == [[1, 2], [4]]


def test_an_attempt_that_the_end_cuts_short_has_no_result(tmp_path):
    (stay,) = read(tmp_path, (1, ADDED), (2, POPPED), (3, f'"Successfully bound pod to node" {POD} node="n1"'), end=2.5)
    assert stay.attempts[0].result is None


def test_time_goes_on_over_new_year(tmp_path):
    path = tmp_path / "log"
    path.write_text(f"I1231 23:59:59.500000 1 a.go:1] {ADDED}\nI0101 00:00:01.000000 1 a.go:1] {POPPED}\nI0101 00:0")
    log = SchedulerLog(path, datetime(2025, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp())
    log.catch_up(60)
    assert (log.stays["default/a"][0].added, log.stays["default/a"][0].attempts[0].time) == (0.5, 2)
