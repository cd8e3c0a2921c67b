"""A job that changes its size, as the dashboard shows it."""

SAVER = (
    """until mv "$RANKWISE_RESIZE/offer" "$RANKWISE_RESIZE/accepted"; do sleep 0.05; done 2>&-"""
)


def test_each_size_has_its_stretch_and_its_events(rankwise, live):
    job = rankwise.submit(
        "-n", "1..2", "--resizable", "restart", "--launcher", "none", "sh", "-c", SAVER
    )
    rankwise.await_state(job, "running")
    rankwise("hold", job)
    first = rankwise.job(job)["ranks"]
    rankwise("resize", job, 3 - first)

    live.go("timeline")
    titles = "return [...document.querySelectorAll('.run title')].map((one) => one.textContent)"
    shown = live.until(lambda: len(runs := live.run(titles)) == 2 and runs, "two stretches")
    assert [int(title.split()[-2]) for title in shown] == [first, 3 - first]

    live.go(f"jobs/{job}")
    live.find(".events li", f"Offered {3 - first} rank")
    live.find(".events li", "Resized, with a pause of")
