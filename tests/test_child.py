import pytest
from helpers import is_gone, wait_until

from nbkit.system.child import outcome_of, run_child, started_as_group

# In a session of its own and with its parent gone, as a rank is after its launcher dies.
ORPHAN = "(setsid sleep 600 & echo $!)"


def test_output_and_exit_code_come_back():
    lines = []
    outcome = run_child(["sh", "-c", r"echo one; printf 'tw\377o' >&2; exit 7"], on_line=lines.append)
    assert (outcome.exit_code, lines) == (7, ["one", "tw\ufffdo"])


def test_an_orphan_neither_holds_us_up_nor_survives():
    outcome = run_child(["sh", "-c", ORPHAN], timeout=60)
    assert outcome.exit_code == 0
    assert is_gone(outcome.tail)


def test_an_orphan_in_the_process_group_is_ended_with_it():
    with started_as_group(["sh", "-c", "sleep 600 & echo $!"]) as child:
        orphan = outcome_of(child, timeout=60).tail
        assert not is_gone(orphan)
    wait_until(lambda: is_gone(orphan), 10)


@pytest.mark.slow
def test_a_timeout_ends_even_those_that_cleared_their_variables():
    outcome = run_child(["sh", "-c", f"{ORPHAN}; env -i sleep 600 & echo $!; wait"], timeout=1)
    assert outcome.timed_out
    assert [is_gone(pid) for pid in outcome.tail.split()] == [True, True]


def test_an_interrupt_ends_them_too():
    def interrupt(pid):
        raise KeyboardInterrupt(pid)

    with pytest.raises(KeyboardInterrupt) as interrupted:
        run_child(["sh", "-c", f"{ORPHAN}; sleep 600"], on_line=interrupt)
    assert is_gone(*interrupted.value.args)
