"""Where a request stands: in the queue, and among cards that others share."""

from support.jobs import eventually


def test_a_token_of_a_lease_that_has_ended_gives_no_place(jobs, cards):
    ended = {"ACCEL_LEASE": jobs.run("--", "printenv", "ACCEL_LEASE").stdout.strip()}
    holder = jobs.hold()
    waiter = jobs.start("--wait", "-n", 4).waiting()
    assert "earlier waiter" in jobs.run("true", env=ended, status=75).stderr
    holder.finish()
    assert waiter.ids() == cards


def test_a_waiter_with_such_a_token_is_not_overtaken(jobs, cards):
    jobs.hold()
    jobs.start("--wait", "-n", 4, env={"ACCEL_LEASE": "00000000deadbeef"}).waiting()
    assert "earlier waiter" in jobs.run("true", status=75).stderr


def test_a_waiter_joins_the_common_queue_when_its_lease_ends(jobs, cards):
    show = ["--", "sh", "-c", 'echo "$ACCEL_LEASE"; read line']
    outer = jobs.start("--select", "cuda:3", command=show)
    token = {"ACCEL_LEASE": outer.ids()[0]}
    jobs.hold("--select", "cuda:0")
    jobs.start("--wait", "--select", "cuda:0,1", env=token).waiting()
    jobs.run("--select", "cuda:1", "true")
    outer.finish()
    eventually(lambda: jobs.run("--select", "cuda:1", "true", status=None).returncode == 75)


def test_shared_jobs_spread_over_listed_groups(jobs, cards):
    held = [jobs.hold("--shared", "-n", 1, "--select", "group=3,1,2").held[0] for _ in range(6)]
    assert held == [cards[3], cards[1], cards[2]] * 2
    jobs.hold("--shared", "--select", "group=3")
    assert jobs.ids("--shared", "-n", 2, "--select", "group=3,2,1") == [cards[2], cards[1]]
    assert jobs.ids("--shared", "--select", "group=3,2") == [cards[3], cards[2]]
