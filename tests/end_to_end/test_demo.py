import os
import subprocess
import sys

from tests.demo.__main__ import main
from tests.demo.saved_incidents import ROOT
from tests.lab import programs


def run_demo(stdin):
    command = [sys.executable, "-m", "tests.demo"]
    return subprocess.run(
        command, cwd=ROOT, stdin=stdin, capture_output=True, text=True, timeout=240, check=True
    ).stdout


def test_without_a_terminal_the_demo_plays_the_story(lab_programs):
    shown = run_demo(subprocess.DEVNULL)
    assert "has already changed it to 3" in shown
    assert shown.index("[FIRING:1]") < shown.index("is held at 3 replicas") < shown.index("/scalewhy")
    assert "not an approver" in shown
    assert "Done, and verified: shop/checkout is at 2 replicas." in shown
    unwrapped = " ".join(shown.replace("│", " ").split())
    assert ("replica-hours," in unwrapped, "From Prometheus" in unwrapped, "a month" in unwrapped) == (True,) * 3
    assert "with no replacement" in unwrapped
    assert "are empty but for DaemonSets" in unwrapped
    assert "Cluster Autoscaler runs with --max-node-provision-time=" in unwrapped


def test_in_a_terminal_the_newcomer_types_and_presses(lab_programs):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"@scalewhy pods\n/scalewhy checkout\n2\n9\n9\nquit\n")
    shown = run_demo(terminal)
    os.close(keyboard)
    os.close(terminal)
    assert "has 3 pods on" in shown
    assert "approver presses [Approve]" in shown
    assert "Done, and verified" in shown
    assert "its buttons are gone" in shown


def test_without_a_control_plane_the_demo_explains_saved_incidents(monkeypatch, capfd):
    def unavailable():
        raise programs.Unavailable("there is no build")

    monkeypatch.setattr(programs, "install", unavailable)
    main()
    shown = capfd.readouterr().out
    assert shown.startswith("The live demo can't run here: there is no build.")
    assert "is held at 3 replicas by memory" in shown
